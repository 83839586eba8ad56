package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"flate/internal/manifest"
	"flate/tools/bench/usage"
)

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func baselineName() string {
	switch {
	case onPath("flux-local"):
		return "`flux-local build all --enable-helm --no-skip-crds --no-skip-secrets`"
	case onPath("flux") && onPath("helm"):
		return "one `flux build kustomization --dry-run` or `helm template` for each unit, on all cores"
	}
	return "missing: put flux-local, or flux and helm, on PATH"
}

func (b *bench) baseline(scratch string) (sample, error) {
	switch {
	case onPath("flux-local"):
		return timed(exec.Command("flux-local", "build", "all", "--enable-helm", "--no-skip-crds", "--no-skip-secrets",
			os.Getenv("CASE_PATH")))
	case !onPath("flux") || !onPath("helm"):
		return sample{}, nil
	}
	commands, err := b.unitCommands(scratch)
	if err != nil {
		return sample{}, err
	}
	var total sample
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	start := time.Now()
	for _, cmd := range commands {
		group.Go(func() error {
			// Alone, a unit may lack a variable or an API, and has then done most of its work all the same.
			if err := cmd.Run(); cmd.ProcessState == nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			total.CPU += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			total.Memory = max(total.Memory, usage.PeakMemory(cmd.ProcessState))
			return nil
		})
	}
	err = group.Wait()
	total.Wall = time.Since(start)
	return total, err
}

// unitCommands returns a command for each Kustomization and HelmRelease that
// flate finds. The baseline is spared the work of finding them.
func (b *bench) unitCommands(scratch string) ([]*exec.Cmd, error) {
	text, err := output(b.flate("build", "--no-cache"))
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Parse("the output of flate build", text)
	if err != nil {
		return nil, err
	}
	byID := map[manifest.ID]*manifest.Object{}
	for _, o := range objects {
		byID[o.ID] = o
	}
	var commands []*exec.Cmd
	for i, o := range objects {
		file, spec := filepath.Join(scratch, fmt.Sprintf("unit-%d.json", i)), manifest.Field[map[string]any](o.Content(), "spec")
		content, cmd := o.Content(), (*exec.Cmd)(nil)
		switch {
		case o.ID.Is(manifest.Kustomization):
			cmd = exec.Command("flux", "build", "kustomization", o.ID.Name, "-n", o.ID.Namespace, "--dry-run",
				"--kustomization-file", file, "--path", manifest.Field[string](spec, "path"))
		case o.ID.Is(manifest.HelmRelease):
			content = manifest.Field[map[string]any](spec, "values")
			cmd = exec.Command("helm", append([]string{"template", o.ID.Name, "-n", o.ID.Namespace, "--include-crds", "-f",
				file}, chartArgs(o, byID)...)...)
		default:
			continue
		}
		data, err := json.Marshal(content)
		err = cmp.Or(err, os.WriteFile(file, data, 0o600))
		if err != nil {
			return nil, err
		}
		commands = append(commands, cmd)
	}
	return commands, nil
}

func chartArgs(release *manifest.Object, byID map[manifest.ID]*manifest.Object) []string {
	sourceSpec := func(path ...string) map[string]any {
		ref := manifest.Strings(release.Content(), path...)
		kind := manifest.GroupKind{Group: manifest.SourceGroup, Kind: ref["kind"]}
		if o := byID[kind.Named(cmp.Or(ref["namespace"], release.ID.Namespace), ref["name"])]; o != nil {
			return manifest.Field[map[string]any](o.Content(), "spec")
		}
		return nil
	}
	if source := sourceSpec("spec", "chartRef"); source != nil {
		ref := manifest.Strings(source, "ref")
		return []string{manifest.Field[string](source, "url"), "--version", cmp.Or(ref["semver"], ref["tag"])}
	}
	chart := manifest.Strings(release.Content(), "spec", "chart", "spec")
	url := manifest.Field[string](sourceSpec("spec", "chart", "spec", "sourceRef"), "url")
	if strings.HasPrefix(url, "oci://") {
		return []string{url + "/" + chart["chart"], "--version", chart["version"]}
	}
	return []string{chart["chart"], "--repo", url, "--version", chart["version"]}
}
