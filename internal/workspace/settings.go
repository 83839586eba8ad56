package workspace

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/catalogue"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/source"
	"flate/internal/fetch/transport"
	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
	"flate/internal/simulate/install"
	"flate/internal/workspace/config"
)

// clusterOptions returns the options of one cluster, and the sections of the file that speak of it.
func (w *Workspace) clusterOptions(entry discovery.Entry) (ClusterOptions, []config.Section, error) {
	options, sections := w.Cluster, []config.Section{w.File.Section}
	for _, c := range w.File.Clusters {
		if !c.Names(entry.Name, entry.Dir) {
			continue
		}
		if err := w.File.ResolveCluster(c, w.ungiven(options.Keys())); err != nil {
			return options, nil, err
		}
		sections = append(sections, c.Section)
	}
	return options, sections, options.Levels.Validate()
}

// settings gathers all that the user says about one cluster.
func (w *Workspace) settings(entry discovery.Entry, task Task) (simulate.Settings, error) {
	o, sections, err := w.clusterOptions(entry)
	if err != nil {
		return simulate.Settings{}, err
	}
	w.levels[entry.Name], w.lint.References[entry.Name] = o.Levels, nil
	s := simulate.Settings{
		Overrides:    install.Overrides{FluxVersion: o.FluxVersion, KubeVersion: o.KubeVersion, Args: o.ControllerFlags},
		Strict:       o.Strict,
		Admit:        task.Admit || len(o.Policies) > 0 || w.Kyverno,
		FetchSchemas: task.FetchSchemas,
		APIVersions:  o.APIVersions,
		Assume:       task.Assume,
		Keys:         w.SOPSKeys,
		LiveInputs:   w.Fetch.LiveInputs,
		Inputs:       map[string][]inputprovider.Input{},
	}
	if o.AssumeSecrets {
		s.Assume = append([]manifest.GroupKind{manifest.Secret}, s.Assume...)
	}
	for _, section := range sections {
		s.StandIns = append(s.StandIns, section.StandIns...)
		s.Operators = append(s.Operators, section.Operators...)
		w.lint.References[entry.Name] = append(w.lint.References[entry.Name], section.References...)
		maps.Copy(s.Inputs, section.Inputs)
	}
	for _, name := range o.Namespaces {
		content := map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
		namespace, _ := manifest.New(content) // it holds only strings
		s.StandIns = append(s.StandIns, namespace)
	}
	s.Mappings, err = w.mappings(o.Sources)
	if err != nil {
		return s, err
	}
	s.Policies, err = w.readObjects("--policy", o.Policies)
	if err != nil {
		return s, err
	}
	if err := admission.CheckPolicies(s.Policies); err != nil {
		return s, fmt.Errorf("--policy: %w", err)
	}
	if w.Kyverno {
		s.Kyverno, err = w.share().FindKyverno()
		if err != nil {
			return s, fmt.Errorf("--kyverno: %w", err)
		}
	}
	s.Catalogues, o.CRDs, err = w.openCatalogues(o.CRDs)
	if err != nil {
		return s, err
	}
	s.State, err = w.state(o)
	return s, err
}

// openCatalogues parts the values of --crds into catalogues of schemas, and the paths of CRDs.
func (w *Workspace) openCatalogues(locations []string) (all []*catalogue.Catalogue, paths []string, err error) {
	for _, location := range locations {
		c, known := w.catalogues[location]
		if !known {
			c, err = catalogue.Open(location)
			if err != nil {
				return nil, nil, fmt.Errorf("--crds %s: %w", transport.Redact(location), err)
			}
			w.catalogues[location] = c
		}
		if c == nil {
			paths = append(paths, location)
		} else {
			all = append(all, c)
		}
	}
	return all, paths, nil
}

// state returns the objects that exist before Flux starts.
func (w *Workspace) state(o ClusterOptions) ([]*manifest.Object, error) {
	state, err := w.readObjects("--cluster-state", o.State)
	if err != nil {
		return nil, err
	}
	crds, err := w.readObjects("--crds", o.CRDs)
	if err != nil {
		return nil, err
	}
	crds = slices.DeleteFunc(crds, func(o *manifest.Object) bool { return o.Defines == nil })
	if len(o.CRDs) > 0 && len(crds) == 0 {
		return nil, fmt.Errorf("--crds: there is no CustomResourceDefinition in %s", strings.Join(o.CRDs, ", "))
	}
	return append(state, crds...), nil
}

func (w *Workspace) mappings(texts []string) (source.Mappings, error) {
	var mappings source.Mappings
	for _, text := range texts {
		name, dir, _ := strings.Cut(text, "=")
		if inside, fromRoot := strings.CutPrefix(dir, config.FromRoot); fromRoot {
			text = name + "=" + filepath.Join(w.Checkout.Root, inside)
		}
		m, err := source.ParseMapping(text)
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, m)
		if m.Dir != nil {
			w.inputs = append(w.inputs, m.Dir.Root)
		}
	}
	return mappings, nil
}

// readObjects reads each path once, since it may be a pipe.
func (w *Workspace) readObjects(flag string, paths []string) ([]*manifest.Object, error) {
	var all []*manifest.Object
	for _, path := range paths {
		objects, known := w.objects[path]
		if !known {
			var err error
			objects, err = ReadObjects(path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", flag, err)
			}
			w.objects[path], w.inputs = objects, append(w.inputs, path)
		}
		all = append(all, objects...)
	}
	return all, nil
}
