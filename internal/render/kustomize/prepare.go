package kustomize

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest/yamlguard"
)

// prepare sees each kustomization file before kustomize does. It settles which
// schema the build needs, fetches remote entries, and notes which files Flux
// would decrypt.
func (b *build) prepare(file string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return data, nil //nolint:nilerr // kustomize reports it
	}
	if !b.view.alone {
		if len(k.OpenAPI) > 0 {
			return nil, errOwnSchema
		}
		if mayMerge(&k) {
			requireSchema()
		}
	}
	for _, text := range inlineYAML(&k) {
		if err := yamlguard.Check([]byte(text)); err != nil {
			return nil, err
		}
	}
	dir, changed := path.Dir(file), false
	for _, e := range entriesOf(&k) {
		local, err := b.localise(dir, e)
		if err != nil {
			b.failedEntry = mention{file, e.text}
			return nil, err
		}
		if local != e.text {
			e.set(local)
			changed = true
		}
		target := path.Join(dir, local)
		b.mentions[target] = mention{file, e.text}
		b.view.encrypted[target] = b.view.encrypted[target] || e.secret && strings.HasPrefix(target, sourceRoot+"/")
	}
	if !changed {
		return data, nil
	}
	return yaml.Marshal(k)
}

// A mention is the entry of a kustomization file that names a path.
type mention struct{ file, text string }

// mayMerge reports whether k can lead to a strategic merge, which reads the schema.
func mayMerge(k *types.Kustomization) bool {
	for _, patch := range k.Patches {
		if text := strings.TrimSpace(patch.Patch); !strings.HasPrefix(text, "- ") && !strings.HasPrefix(text, "[") {
			return true
		}
	}
	return len(k.PatchesStrategicMerge)+len(k.Transformers)+len(k.Generators)+len(k.Validators) > 0 //nolint:staticcheck // still in use
}

//nolint:staticcheck // the deprecated fields are still in use
func inlineYAML(k *types.Kustomization) []string {
	texts := slices.Concat(k.Transformers, k.Generators, k.Validators)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {
		texts = append(texts, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge {
		texts = append(texts, string(patch))
	}
	return texts
}

// An entry is a place in a kustomization file that names a file or a directory.
type entry struct {
	text string
	set  func(string)
	// base is set where a directory, and so a Git repository, may be named.
	base bool
	// secret is set where Flux decrypts the file before the build.
	secret bool
}

//nolint:staticcheck // the deprecated fields are still in use
func entriesOf(k *types.Kustomization) []entry {
	var entries []entry
	add := func(place *string, base, secret bool) {
		// Text of several lines is an inline patch or configuration, unless it starts like a URL.
		if _, remote := parseRemote(*place); remote || *place != "" && !strings.Contains(*place, "\n") {
			entries = append(entries, entry{*place, func(text string) { *place = text }, base, secret})
		}
	}
	addAll := func(places []string, base, secret bool) {
		for i := range places {
			add(&places[i], base, secret)
		}
	}
	addSources := func(sources *types.KvPairSources, secret bool) {
		add(&sources.EnvSource, false, secret)
		addAll(sources.EnvSources, false, secret)
		for i, source := range sources.FileSources {
			key, file, keyed := strings.Cut(source, "=")
			if !keyed {
				key, file = path.Base(source), source
			}
			entries = append(entries, entry{file, func(text string) { sources.FileSources[i] = key + "=" + text }, false, secret})
		}
	}
	for _, bases := range [][]string{k.Resources, k.Bases, k.Components, k.Generators, k.Transformers, k.Validators} {
		addAll(bases, true, false)
	}
	addAll(k.Crds, false, false)
	addAll(k.Configurations, false, false)
	for i := range k.Patches {
		add(&k.Patches[i].Path, false, true)
	}
	for i := range k.PatchesJson6902 {
		add(&k.PatchesJson6902[i].Path, false, false)
	}
	for i := range k.PatchesStrategicMerge {
		add((*string)(&k.PatchesStrategicMerge[i]), false, false)
	}
	for i := range k.Replacements {
		add(&k.Replacements[i].Path, false, false)
	}
	for i := range k.ConfigMapGenerator {
		addSources(&k.ConfigMapGenerator[i].KvPairSources, false)
	}
	for i := range k.SecretGenerator {
		addSources(&k.SecretGenerator[i].KvPairSources, true)
	}
	if file := k.OpenAPI["path"]; file != "" {
		entries = append(entries, entry{text: file, set: func(text string) { k.OpenAPI["path"] = text }})
	}
	return entries
}
