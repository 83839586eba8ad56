package kustomize

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest/yamlguard"
)

// A Spec holds the fields of a Flux Kustomization that are merged into the top kustomization file.
// Those that secret values can go into have Flux's names in JSON.
type Spec struct {
	TargetNamespace         string          `json:"targetNamespace"`
	NamePrefix              string          `json:"namePrefix"`
	NameSuffix              string          `json:"nameSuffix"`
	Patches                 []fluxapi.Patch `json:"patches"`
	Images                  []fluxapi.Image `json:"images"`
	Components              []string        `json:"components"`
	IgnoreMissingComponents bool
	BuildMetadata           []string
	// ReplaceImages makes an entry of Images replace the file's entry whole, as before Flux 2.9.4.
	ReplaceImages bool
}

// top returns the path and content of the kustomization file of dir, found or
// generated, with the spec merged in. It is what Flux's Generator writes.
func (b *build) top(dir string) (string, *types.Kustomization, error) {
	k := &types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}}
	file, found := b.kustomizationIn(dir)
	if found {
		if err := b.decodeLeniently(file, k); err != nil {
			return "", nil, err
		}
		if len(k.Resources) == 0 {
			k.BuildMetadata = []string{types.OriginAnnotations}
		}
	} else {
		var err error
		b.generated = true
		k.Resources, err = b.scan(dir)
		if err != nil {
			return "", nil, err
		}
		if len(k.Resources) == 0 {
			k.Namespace = "_placeholder" // kustomize refuses an empty file
		}
	}
	return file, k, b.request.Spec.mergeInto(k, func(component string) bool {
		return b.view.Exists(path.Join(dir, component))
	})
}

// kustomizationIn returns the kustomization file of dir, or the path that a generated one gets.
func (b *build) kustomizationIn(dir string) (string, bool) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if b.view.isFile(path.Join(dir, name)) {
			return path.Join(dir, name), true
		}
	}
	return path.Join(dir, konfig.DefaultKustomizationFileName()), false
}

func (b *build) decodeLeniently(file string, k *types.Kustomization) error {
	b.view.lastRead = file
	data, err := b.view.raw(file)
	if err == nil {
		err = yamlguard.Check(data)
	}
	if err == nil {
		err = yaml.Unmarshal(data, k)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", display(file), err)
	}
	var raw any
	if yaml.Unmarshal(data, &raw) == nil {
		b.warnDropped(file, data, raw, reflect.TypeFor[types.Kustomization]())
	}
	return nil
}

// warnDropped reports the keys of value that its Go type has no field for (ks-top-file-is-lenient).
func (b *build) warnDropped(file string, data []byte, value any, of reflect.Type) {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	if items, ok := value.([]any); ok && of.Kind() == reflect.Slice {
		for _, item := range items {
			b.warnDropped(file, data, item, of.Elem())
		}
	}
	entries, ok := value.(map[string]any)
	if !ok || of.Kind() != reflect.Struct {
		return
	}
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(of) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		}
	}
	names := slices.Sorted(maps.Keys(fields))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			b.warnDropped(file, data, entries[key], fields[names[i]])
			continue
		}
		b.warnings = append(b.warnings, diag.Diagnostic{
			Code: diag.DroppedField, File: display(file), Line: lineOf(data, key+":"),
			Message: fmt.Sprintf("kustomize has no field %q, and Flux drops it from this file without an error", key),
			Hint:    suggest.Hint(key, names),
		})
	}
}

// scan lists the resources of a directory that has no kustomization file (ks-generate-walk).
func (b *build) scan(dir string) ([]string, error) {
	source, base, err := b.view.resolve(dir)
	if err != nil {
		return nil, err
	}
	var resources []string
	err = fs.WalkDir(source, base, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == base {
			return err
		}
		relative := "./" + name
		if base != "." {
			relative = "." + strings.TrimPrefix(name, base)
		}
		if entry.IsDir() {
			if _, found := b.kustomizationIn(path.Join(dir, relative)); found {
				resources = append(resources, relative)
				return fs.SkipDir
			}
		} else if extension := path.Ext(name); extension == ".yaml" || extension == ".yml" {
			resources = append(resources, relative)
		}
		return nil
	})
	return resources, err
}

func (s Spec) mergeInto(k *types.Kustomization, exists func(component string) bool) error {
	k.Namespace = cmp.Or(s.TargetNamespace, k.Namespace)
	k.NamePrefix = cmp.Or(s.NamePrefix, k.NamePrefix)
	k.NameSuffix = cmp.Or(s.NameSuffix, k.NameSuffix)
	if len(s.BuildMetadata) > 0 {
		k.BuildMetadata = s.BuildMetadata
	}
	k.Patches = append(k.Patches, s.patches()...)
	for _, component := range s.Components {
		if _, remote := parseRemote(component); remote || path.IsAbs(component) {
			return fmt.Errorf("component path '%s' must be local and relative", component)
		}
		if !s.IgnoreMissingComponents || exists(component) {
			k.Components = append(k.Components, component)
		}
	}
	for _, image := range s.Images {
		entry := imageOf(image)
		i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name })
		switch {
		case i < 0:
			k.Images = append(k.Images, entry)
		case s.ReplaceImages:
			k.Images[i] = entry
		default:
			k.Images[i].NewName = cmp.Or(image.NewName, k.Images[i].NewName)
			if image.NewTag != "" || image.Digest != "" {
				k.Images[i].NewTag, k.Images[i].Digest = image.NewTag, image.Digest
			}
		}
	}
	return nil
}

func (s Spec) patches() []types.Patch {
	var patches []types.Patch
	for _, patch := range s.Patches {
		patches = append(patches, types.Patch{Patch: patch.Patch, Target: selector(patch.Target)})
	}
	return patches
}

func imageOf(image fluxapi.Image) types.Image {
	return types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest}
}

func selector(target *fluxapi.Selector) *types.Selector {
	if target == nil {
		return nil
	}
	return &types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind},
			Name: target.Name, Namespace: target.Namespace,
		},
		LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
	}
}
