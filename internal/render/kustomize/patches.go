package kustomize

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
)

// readPatches gives each patch of a directory to the items that it can be about.
//
//nolint:staticcheck // the deprecated fields are still in use
func (o *outline) readPatches(d *directory, k *types.Kustomization) error {
	for _, entry := range k.PatchesStrategicMerge {
		patch := types.Patch{Path: string(entry)}
		if strings.Contains(patch.Path, "\n") {
			patch = types.Patch{Patch: string(entry)}
		}
		err := o.readPatch(d, patch, func(k *types.Kustomization, p types.Patch) {
			k.PatchesStrategicMerge = append(k.PatchesStrategicMerge, types.PatchStrategicMerge(p.Path))
		})
		if err != nil {
			return err
		}
	}
	for _, patch := range k.Patches {
		patch.Patch = strings.TrimSpace(patch.Patch) // as kustomize does here alone
		err := o.readPatch(d, patch, func(k *types.Kustomization, p types.Patch) { k.Patches = append(k.Patches, p) })
		if err != nil {
			return err
		}
	}
	for _, patch := range k.PatchesJson6902 {
		err := o.readPatch(d, patch, func(k *types.Kustomization, p types.Patch) {
			k.PatchesJson6902 = append(k.PatchesJson6902, p)
		})
		if err != nil {
			return err
		}
	}
	for _, replicas := range k.Replicas {
		s := o.newSetting(d)
		s.add = func(k *types.Kustomization) { k.Replicas = append(k.Replicas, replicas) }
		if err := s.requireOne(o.named(d, "", replicas.Name)); err != nil {
			return err
		}
	}
	return nil
}

// readPatch makes settings that call add with a copy of the patch, or with one of its documents.
func (o *outline) readPatch(d *directory, patch types.Patch, add func(*types.Kustomization, types.Patch)) (err error) {
	text := []byte(patch.Patch)
	if patch.Path != "" {
		text, err = o.b.view.ReadFile(path.Join(d.path, patch.Path))
	}
	hasOne := (patch.Path == "") != (patch.Patch == "")
	if err != nil || !hasOne || path.IsAbs(patch.Path) || patch.Options != nil {
		return errWhole
	}
	newSetting := func(text []byte, words []string) *setting {
		s := o.newSetting(d)
		copied := types.Patch{Path: s.attach(text), Target: patch.Target}
		s.words, s.add = words, func(k *types.Kustomization) { add(k, copied) }
		return s
	}
	if patch.Target != nil {
		words, err := wordsOfPatch(text)
		o.aim(newSetting(text, words), patch.Target)
		return err
	}
	documents, err := documentsIn(text)
	if err != nil || len(documents) == 0 {
		return errWhole
	}
	for _, doc := range documents {
		if err := newSetting([]byte(doc.text), doc.words).requireOne(o.named(d, doc.Kind, doc.Name)); err != nil {
			return err
		}
	}
	return nil
}

// aim gives a patch to the items of its target's name, or if that is a pattern, to all.
func (o *outline) aim(s *setting, target *types.Selector) {
	if isLiteral(target.Kind) {
		s.kind = target.Kind
	}
	if !isLiteral(target.Name) {
		s.dir.general = append(s.dir.general, s)
		return
	}
	targets := o.named(s.dir, s.kind, target.Name)
	for _, it := range targets {
		it.settings = append(it.settings, s)
	}
	if len(targets) == 0 {
		o.once = append(o.once, s)
	}
}

func isLiteral(pattern string) bool { return pattern != "" && regexp.QuoteMeta(pattern) == pattern }

// requireOne is for a setting that fails unless it finds its object among some items.
func (s *setting) requireOne(items []*item) error {
	if len(items) == 0 {
		return errWhole
	}
	together(items)
	for _, it := range items {
		it.settings = append(it.settings, s)
	}
	return nil
}

// identifying holds the paths by which a JSON patch can turn an object into another.
var identifying = []string{"", "/apiVersion", "/kind", "/metadata", "/metadata/name", "/metadata/namespace"}

// wordsOfPatch returns the texts of a patch that has a target.
func wordsOfPatch(text []byte) ([]string, error) {
	var patch any
	hasSeveral := strings.Contains(strings.TrimPrefix(strings.TrimSpace(string(text)), "---"), "\n---")
	if yaml.Unmarshal(text, &patch) != nil || hasSeveral || strings.Contains(string(text), ownAnnotations) {
		return nil, errWhole
	}
	for _, operation := range manifest.Field[[]any](patch) {
		for _, field := range []string{"path", "from"} {
			at, isSet := manifest.Field[any](operation, field).(string)
			if isSet && slices.Contains(identifying, at) {
				return nil, errWhole
			}
		}
	}
	return appendWords(nil, patch), nil
}
