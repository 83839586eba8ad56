// Command generate writes the definitions of Flux's kinds, for each supported
// Flux version, by running controller-gen over Flux's API modules. It needs the
// network, and is run by "make schemas".
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	controllerGen = "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0"
	// newestGo is the highest version that the modules' go.mod files ask for.
	newestGo = "go1.27.0"
)

// releases lists the API modules, under github.com/fluxcd, of each Flux version.
var releases = map[string][]string{
	"2.6": {
		"source-controller/api@v1.6.2", "kustomize-controller/api@v1.6.1", "helm-controller/api@v1.3.0",
		"notification-controller/api@v1.6.0", "image-reflector-controller/api@v0.35.2",
		"image-automation-controller/api@v0.41.2",
	},
	"2.7": {
		"source-controller/api@v1.7.4", "kustomize-controller/api@v1.7.3", "helm-controller/api@v1.4.5",
		"notification-controller/api@v1.7.5", "image-reflector-controller/api@v1.0.4",
		"image-automation-controller/api@v1.0.4",
		"source-watcher/api/v2@v2.0.1",
	},
	"2.8": {
		"source-controller/api@v1.8.5", "kustomize-controller/api@v1.8.5", "helm-controller/api@v1.5.5",
		"notification-controller/api@v1.8.4", "image-reflector-controller/api@v1.1.2",
		"image-automation-controller/api@v1.1.4",
		"source-watcher/api/v2@v2.1.0",
	},
	"2.9": {
		"source-controller/api@v1.9.5", "kustomize-controller/api@v1.9.5", "helm-controller/api@v1.6.4",
		"notification-controller/api@v1.9.4", "image-reflector-controller/api@v1.2.5",
		"image-automation-controller/api@v1.2.5",
		"source-watcher/api/v2@v2.2.4",
	},
	"2.10": {
		"source-controller/api@v1.10.3", "kustomize-controller/api@v1.10.3", "helm-controller/api@v1.7.3",
		"notification-controller/api@v1.10.2", "image-reflector-controller/api@v1.3.0",
		"image-automation-controller/api@v1.3.0",
		"source-watcher/api/v2@v2.3.1",
	},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: generate DIR [VERSION...]")
	}
	if err := generate(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

// generate writes the definitions of some versions, or of all if none is named.
func generate(out string, only []string) error {
	tmp, err := os.MkdirTemp("", "fluxcrd")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(tmp) }()
	if err := os.Setenv("GOBIN", tmp); err != nil {
		return err
	}
	if err := run(tmp, "go", "install", controllerGen); err != nil {
		return err
	}
	// The modules may need a newer Go than flate does. They are only read, so that Go compiles nothing.
	if err := os.Setenv("GOTOOLCHAIN", newestGo); err != nil {
		return err
	}
	for version, modules := range releases {
		if len(only) > 0 && !slices.Contains(only, version) {
			continue
		}
		work := filepath.Join(tmp, version)
		if err := definitions(work, filepath.Join(tmp, "controller-gen"), modules); err != nil {
			return fmt.Errorf("version %s: %w", version, err)
		}
		if err := publish(filepath.Join(work, "crds"), filepath.Join(out, version)); err != nil {
			return err
		}
	}
	return nil
}

// definitions leaves controller-gen's output in work/crds. The modules of one
// version share a scratch module, so that their dependencies are loaded once.
func definitions(work, generator string, modules []string) error {
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	if err := run(work, "go", "mod", "init", "scratch"); err != nil {
		return err
	}
	get, gen := []string{"get"}, []string{"crd:maxDescLen=0", "output:crd:dir=crds"}
	for _, module := range modules {
		path, version, _ := strings.Cut("github.com/fluxcd/"+module, "@")
		get = append(get, path+"/...@"+version)
		gen = append(gen, "paths="+path+"/...")
	}
	if err := run(work, "go", get...); err != nil {
		return err
	}
	return run(work, generator, gen...)
}

func publish(from, to string) error {
	files, err := filepath.Glob(filepath.Join(from, "*.yaml"))
	if err != nil {
		return err
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		name, data, err := reduce(file)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if err := os.WriteFile(filepath.Join(to, name+".json"), append(data, '\n'), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// reduce keeps what decides a verdict: the served versions, less their status.
func reduce(file string) (name string, data []byte, err error) {
	var crd struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Spec struct {
			Group    string         `json:"group"`
			Names    map[string]any `json:"names"`
			Scope    string         `json:"scope"`
			Versions []struct {
				Name         string         `json:"name"`
				Served       bool           `json:"served"`
				Storage      bool           `json:"storage"`
				Subresources map[string]any `json:"subresources,omitempty"`
				Schema       struct {
					Root map[string]any `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	data, err = os.ReadFile(file)
	if err != nil {
		return "", nil, err
	}
	err = yaml.Unmarshal(data, &crd)
	if err != nil {
		return "", nil, err
	}
	served := crd.Spec.Versions[:0]
	for _, version := range crd.Spec.Versions {
		if properties, ok := version.Schema.Root["properties"].(map[string]any); ok && properties["status"] != nil {
			properties["status"] = map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		}
		if version.Served {
			served = append(served, version)
		}
	}
	crd.Spec.Versions = served
	data, err = json.Marshal(crd)
	return crd.Metadata.Name, data, err
}

func run(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), strings.Join(args, " "), err, out)
	}
	return nil
}
