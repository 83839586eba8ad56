package kustomize

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest/redact"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/sops"
)

// filter sees each file before kustomize does.
func (b *build) filter(file string, data []byte) ([]byte, error) {
	use := b.uses[file]
	if use.kind == ordinary && isKustomizationFile(file) {
		b.exposure.note(data)
		return b.prepare(file, data)
	}
	plain, err := b.decrypt(file, use, data)
	if err != nil {
		return nil, err
	}
	b.exposure.note(plain)
	if b.decoys != nil {
		return disguiseFile(use, data, plain, *b.decoys), nil
	}
	return plain, nil
}

// decrypt opens the files that Flux opens before a build.
func (b *build) decrypt(file string, use use, data []byte) ([]byte, error) {
	if use.format == "" || b.request.Keys == nil || !strings.HasPrefix(file, sourceRoot+"/") {
		return data, nil
	}
	plain, secrets, err := b.request.Keys.File(b.ctx, display(file), use.format, data)
	b.decryptErr = err
	if len(secrets) > 0 {
		b.decrypted = true
		b.exposure.decryptedPatch = b.exposure.decryptedPatch || use.kind == patchFile || use.kind == secretPatch
		b.exposure.quotes = append(b.exposure.quotes, redact.Quotes(secrets).Distinctive()...)
	}
	return plain, err
}

// A use says what a kustomization file does with another file.
type use struct {
	kind useKind
	// format is the one in which Flux decrypts the file before the build, if it does.
	format sops.Format
}

type useKind uint8

const (
	ordinary useKind = iota
	patchFile
	// secretPatch is a patch whose target is a Secret.
	secretPatch
	// secretEnv and secretFile are read by a secretGenerator.
	secretEnv
	secretFile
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
	b.exposure.noteKustomization(&k)
	dir, changed := path.Dir(file), b.decoys != nil
	if b.decoys != nil {
		disguiseKustomization(&k, *b.decoys)
	}
	for _, e := range entriesOf(&k) {
		local, err := b.localise(dir, e)
		if err != nil {
			b.failedEntry = mention{file, e.text}
			return nil, err
		}
		if !e.base && isKustomizationFile(local) {
			local = b.asData(dir, local)
		}
		if local != e.text {
			e.set(local)
			changed = true
		}
		target := path.Join(dir, local)
		b.mentions[target] = mention{file, e.text}
		soFar, named := b.view.onlyText[target]
		b.view.onlyText[target] = e.isText && (soFar || !named)
		b.searched[target] = b.searched[target] || e.searched && b.searched[dir]
		if !b.searched[dir] {
			e.use.format = "" // ks-sops-below-bases
		}
		b.noteUse(target, e.use)
	}
	modernized := modernize(&k)
	if !changed && !modernized {
		return data, nil
	}
	return yaml.Marshal(k)
}

// asData returns another name for a file that is named like a kustomization
// file, so that it is not taken for one (ks-generator-embeds-kustomization).
func (b *build) asData(dir, name string) string {
	data, err := b.view.raw(path.Join(dir, name))
	if err != nil {
		return name
	}
	b.view.made[path.Join(dir, name+".data")] = data
	return name + ".data"
}

// modernize rewrites the deprecated fields that have an exact equivalent, and reports
// whether there were any. kustomize would warn of them on the standard error of the process.
//
//nolint:staticcheck // the deprecated fields are still in use
func modernize(k *types.Kustomization) bool {
	if k.Bases == nil && k.ImageTags == nil && k.CommonLabels == nil {
		return false
	}
	k.Resources, k.Images = append(k.Resources, k.Bases...), append(k.Images, k.ImageTags...)
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	k.Bases, k.ImageTags, k.CommonLabels = nil, nil, nil
	return true
}

// noteUse keeps the first use of a file in which it is secret. Flux decrypts it for all.
func (b *build) noteUse(file string, next use) {
	first, seen := b.uses[file]
	if seen && (first.kind == ordinary) != (next.kind == ordinary) {
		b.exposure.sharedFile = true
	}
	if first.kind == ordinary || first.format == "" && next.format != "" {
		b.uses[file] = next
	}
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
	//nolint:staticcheck // still in use
	return len(k.PatchesStrategicMerge)+len(k.Transformers)+len(k.Generators)+len(k.Validators) > 0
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
	// isText is set where the whole file becomes one value.
	isText bool
	// searched is set where Flux follows the entry in its search for files to decrypt.
	searched bool
	use      use
}

// entries gathers those of one kustomization file.
type entries []entry

func (all *entries) add(place *string, e entry) {
	// Text of several lines is an inline patch or configuration, unless it starts like a URL.
	_, remote := parseRemote(*place)
	if remote || *place != "" && !strings.Contains(*place, "\n") {
		e.text, e.set = *place, func(text string) { *place = text }
		*all = append(*all, e)
	}
}

func (all *entries) addEach(places []string, e entry) {
	for i := range places {
		all.add(&places[i], e)
	}
}

// addSources adds the files of a generator. The key of a Secret's file, and not its name, gives its format.
func (all *entries) addSources(sources *types.KvPairSources, secret bool) {
	as := func(kind useKind, format sops.Format) entry {
		if !secret {
			return entry{}
		}
		return entry{use: use{kind, format}}
	}
	all.add(&sources.EnvSource, as(secretEnv, ""))
	for i, name := range sources.EnvSources {
		format := sops.FormatOf(name)
		if format == sops.Binary {
			format = sops.Dotenv
		}
		all.add(&sources.EnvSources[i], as(secretEnv, format))
	}
	for i, source := range sources.FileSources {
		key, name, keyed := strings.Cut(source, "=")
		if !keyed {
			key, name = path.Base(source), source
		}
		e := as(secretFile, sops.FormatOf(key))
		e.isText = true
		e.text, e.set = name, func(text string) { sources.FileSources[i] = key + "=" + text }
		*all = append(*all, e)
	}
}

//nolint:staticcheck // the deprecated fields are still in use
func entriesOf(k *types.Kustomization) entries {
	var all entries
	all.addEach(k.Resources, entry{base: true, searched: true})
	all.addEach(k.Components, entry{base: true, searched: true})
	for _, bases := range [][]string{k.Bases, k.Generators, k.Transformers, k.Validators} {
		all.addEach(bases, entry{base: true})
	}
	all.addEach(k.Crds, entry{})
	all.addEach(k.Configurations, entry{})
	for i, patch := range k.Patches {
		kind := patchFile
		if patchesSecret(patch) {
			kind = secretPatch
		}
		all.add(&k.Patches[i].Path, entry{use: use{kind, sops.FormatOf(patch.Path)}})
	}
	for i := range k.PatchesJson6902 {
		all.add(&k.PatchesJson6902[i].Path, entry{})
	}
	for i := range k.PatchesStrategicMerge {
		all.add((*string)(&k.PatchesStrategicMerge[i]), entry{})
	}
	for i := range k.Replacements {
		all.add(&k.Replacements[i].Path, entry{})
	}
	for i := range k.ConfigMapGenerator {
		all.addSources(&k.ConfigMapGenerator[i].KvPairSources, false)
	}
	for i := range k.SecretGenerator {
		all.addSources(&k.SecretGenerator[i].KvPairSources, true)
	}
	if file := k.OpenAPI["path"]; file != "" {
		all = append(all, entry{text: file, set: func(text string) { k.OpenAPI["path"] = text }})
	}
	return all
}
