package cli

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"flate/internal/analysis/lint"
	"flate/internal/apiserver/admission"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/source"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/simulate/install"
	objectfile "flate/internal/workspace"
	"flate/internal/workspace/config"
)

// clusterFlags are the flags that .flate.yaml can set for each cluster.
type clusterFlags struct {
	KubeVersion, FluxVersion string
	ControllerFlags          []string
	Strict                   bool
	State                    []string
	APIVersions, Namespaces  []string
	CRDs, Policies           []string
	AssumeSecrets            bool
	Sources                  []string
	Levels                   lint.Levels
}

// fromRoot starts a DIR of --source that is relative to the root of the repository, as it does a path in Git.
const fromRoot = ":/"

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.KubeVersion, "kube-version", "", "the `VERSION` of Kubernetes (default "+facts.DefaultKube+")")
	flags.StringVar(&f.FluxVersion, "flux-version", "", "the `VERSION` of Flux (default: the one in the tree, or the newest)")
	flags.StringArrayVar(&f.ControllerFlags, "controller-flag", nil, "a `FLAG` that Flux's controllers run with, such as feature-gates=StrictPostBuildSubstitutions=false")
	flags.BoolVar(&f.Strict, "strict", false, "close the world: what the tree and --cluster-state do not hold does not exist")
	flags.StringArrayVar(&f.State, "cluster-state", nil, "a file or directory at `PATH` with objects that exist before Flux starts")
	flags.StringSliceVar(&f.APIVersions, "api-versions", nil, "`APIS` that are installed outside Git, as group/version or group/version/Kind")
	flags.StringSliceVar(&f.Namespaces, "assume-namespace", nil, "`NAMESPACES` that are made outside Git")
	flags.StringArrayVar(&f.CRDs, "crds", nil, "a file or directory at `PATH` with CRDs that are installed outside Git")
	flags.StringArrayVar(&f.Policies, "policy", nil, "a file or directory at `PATH` with ValidatingAdmissionPolicies that are not in the cluster")
	flags.BoolVar(&f.AssumeSecrets, "assume-secrets", false, "take a Secret that nothing provides to exist, with unknown values")
	flags.StringArrayVar(&f.Sources, "source", nil, "read a source from a directory, as `NAME=DIR`, or from this checkout, as NAME")
	flags.StringSliceVar(&f.Levels.Silence, "silence", nil, "leave out the warnings with these `IDS`, or all")
	flags.StringSliceVar(&f.Levels.ErrorOn, "error-on", nil, "make errors of the warnings with these `IDS`, or of all")
	config.Paths(flags, "cluster-state", "crds", "policy")
	config.NamedPaths(flags, "source")
}

// flagsFor returns the flags of one cluster, and what the file has for it besides.
func (w *workspace) flagsFor(entry discovery.Entry) (*clusterFlags, []config.Section, error) {
	var own []config.Cluster
	sections := []config.Section{w.config.Section}
	for _, c := range w.config.Clusters {
		if c.Names(entry.Name, entry.Dir) {
			own, sections = append(own, c), append(sections, c.Section)
		}
	}
	f, flags := &clusterFlags{}, pflag.NewFlagSet(entry.Name, pflag.ContinueOnError)
	f.register(flags)
	return f, sections, w.config.ForCluster(own, w.cmd.Flags(), flags)
}

// settings gathers all that the user says about one cluster.
func (w *workspace) settings(entry discovery.Entry) (simulate.Settings, error) {
	f, sections, err := w.flagsFor(entry)
	if err != nil {
		return simulate.Settings{}, err
	}
	if err := f.Levels.Validate(); err != nil {
		return simulate.Settings{}, err
	}
	w.levels[entry.Name] = f.Levels
	s := simulate.Settings{
		Overrides: install.Overrides{FluxVersion: f.FluxVersion, KubeVersion: f.KubeVersion, Args: f.ControllerFlags},
		Strict:    f.Strict, Admit: w.admit || len(f.Policies) > 0, APIVersions: f.APIVersions, Assume: w.assume, Preview: w.preview,
		Keys: w.keys, LiveInputs: w.flags.fetch.LiveInputs, Inputs: map[string][]inputprovider.Input{},
	}
	if f.AssumeSecrets {
		s.Assume = append([]manifest.GroupKind{manifest.Secret}, s.Assume...)
	}
	for _, section := range sections {
		s.StandIns, s.Operators = append(s.StandIns, section.StandIns...), append(s.Operators, section.Operators...)
		maps.Copy(s.Inputs, section.Inputs)
	}
	for _, name := range f.Namespaces {
		namespace, _ := manifest.New(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}) // strings
		s.StandIns = append(s.StandIns, namespace)
	}
	if s.Mappings, err = w.mappings(f.Sources); err != nil {
		return s, err
	}
	if s.Policies, err = w.readObjects("--policy", f.Policies); err != nil {
		return s, err
	}
	if err := admission.CheckPolicies(s.Policies); err != nil {
		return s, fmt.Errorf("--policy: %w", err)
	}
	if s.State, err = w.readObjects("--cluster-state", f.State); err != nil {
		return s, err
	}
	crds, err := w.readObjects("--crds", f.CRDs)
	crds = slices.DeleteFunc(crds, func(o *manifest.Object) bool { return o.Defines == nil })
	if s.State = append(s.State, crds...); err == nil && len(f.CRDs) > 0 && len(crds) == 0 {
		err = fmt.Errorf("--crds: there is no CustomResourceDefinition in %s", strings.Join(f.CRDs, ", "))
	}
	return s, err
}

func (w *workspace) mappings(texts []string) (source.Mappings, error) {
	var mappings source.Mappings
	for _, text := range texts {
		if name, dir, _ := strings.Cut(text, "="); strings.HasPrefix(dir, fromRoot) {
			text = name + "=" + filepath.Join(w.checkout.Root, dir[len(fromRoot):])
		}
		m, err := source.ParseMapping(text)
		if err != nil {
			return nil, err
		}
		if mappings = append(mappings, m); m.Dir != nil {
			w.inputs = append(w.inputs, m.Dir.Root)
		}
	}
	return mappings, nil
}

// readObjects reads each path once, since it may be a pipe.
func (w *workspace) readObjects(flag string, paths []string) ([]*manifest.Object, error) {
	var all []*manifest.Object
	for _, path := range paths {
		objects, known := w.objects[path]
		if !known {
			var err error
			if objects, err = objectfile.ReadObjects(path); err != nil {
				return nil, fmt.Errorf("%s: %w", flag, err)
			}
			w.objects[path], w.inputs = objects, append(w.inputs, path)
		}
		all = append(all, objects...)
	}
	return all, nil
}
