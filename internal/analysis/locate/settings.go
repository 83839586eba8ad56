package locate

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/render/kustomize"
	"flate/internal/scheduler"
)

// A Setting is a patch with a target, or an entry of images, in one build or release.
type Setting struct {
	// One of Target and Image is set.
	Target *types.Selector
	Image  *types.Image
	// Matches is false only if it is sure to change nothing.
	Matches bool
	// File is the kustomization file, and Field the entry in it. Without a File, Field is one of the Flux object.
	File  Position
	Field string
	// InComponent tells that the file is meant for many builds.
	InComponent bool
	// At returns the position of a field of the entry, such as ".target".
	At func(field string) Position
}

// Settings returns those of a Kustomization that has been built, or of a HelmRelease that has been rendered.
func (f *Finder) Settings(u *scheduler.Unit) (found []Setting) {
	switch detail := u.Detail.(type) {
	case *helmrelease.Detail:
		if !strings.Contains(u.Object.JSON(), `"postRenderers":`) || !u.Complete {
			return nil
		}
		for i, l := range f.postRenderers(u) {
			for _, s := range f.settingsOf(l, fmt.Sprintf("spec.postRenderers[%d].kustomize.", i)) {
				s.Matches = !slices.Contains(detail.Unmatched, s.Field)
				found = append(found, s.Setting)
			}
		}
	case *kustomization.Detail:
		if len(detail.Built) > 0 && f.mayHaveSettings(u, detail) {
			return f.newBuild(u, detail).settings()
		}
	}
	return found
}

func (f *Finder) mayHaveSettings(u *scheduler.Unit, detail *kustomization.Detail) bool {
	mentionsOne := func(text []byte) bool {
		return bytes.Contains(text, []byte("target")) || bytes.Contains(text, []byte("images"))
	}
	spec := manifest.Field[map[string]any](u.Object.Content(), "spec")
	return spec["patches"] != nil || spec["images"] != nil || slices.ContainsFunc(detail.Files, func(name string) bool {
		isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
		return isKustomization && mentionsOne(f.read(Position{Source: detail.Source, File: name}))
	})
}

// A layerSetting is a Setting with what decides whether it matches.
type layerSetting struct {
	Setting
	patch types.Patch
	// late tells that it acts once its own layer has renamed the objects.
	late bool
}

// settingsOf lists those of a layer. prefix is where a layer that is no file lies in its Flux object.
func (f *Finder) settingsOf(l *layer, prefix string) (found []layerSetting) {
	add := func(field string, s layerSetting) {
		s.Field, s.InComponent = prefix+field, l.Kind == types.ComponentKind
		if l.file != "" {
			s.File, s.Field = f.file(l.source, l.file), field
		}
		s.At = func(inner string) Position { return l.at(field + inner) }
		found = append(found, s)
	}
	for i, patch := range l.Patches {
		if patch.Target != nil {
			add(fmt.Sprintf("patches[%d]", i), layerSetting{Setting: Setting{Target: patch.Target}, patch: patch})
		}
	}
	for i, patch := range l.PatchesJson6902 { //nolint:staticcheck // kustomize still reads it
		if patch.Target != nil {
			add(fmt.Sprintf("patchesJson6902[%d]", i), layerSetting{Setting{Target: patch.Target}, patch, true})
		}
	}
	for i := range l.Images {
		add(fmt.Sprintf("images[%d]", i), layerSetting{Setting: Setting{Image: &l.Images[i]}})
	}
	return found
}

// A build is that of one Kustomization, read again.
type build struct {
	*Finder
	unit   *scheduler.Unit
	detail *kustomization.Detail
	// objects is what it has given.
	objects []*manifest.Object
	layers  []*layer
	// covers counts the declarations below each layer, of all. remote marks the layers above a remote base.
	covers map[*layer]int
	all    int
	remote map[*layer]bool
	// renames tells that a layer has a prefix or a suffix, and extended that one has transformers of its own.
	renames, extended bool
}

func (f *Finder) newBuild(u *scheduler.Unit, detail *kustomization.Detail) *build {
	b := &build{
		Finder: f, unit: u, detail: detail, objects: slices.Collect(maps.Values(detail.Built)),
		covers: map[*layer]int{}, remote: map[*layer]bool{},
	}
	for _, d := range f.layout(u, detail) {
		b.all++
		for _, l := range d.layers {
			if b.covers[l]++; b.covers[l] == 1 {
				b.layers = append(b.layers, l)
			}
			b.remote[l] = b.remote[l] || d.file == "" && d.generator == nil
			b.renames = b.renames || l.NamePrefix+l.NameSuffix != ""
			b.extended = b.extended || len(l.Configurations)+len(l.Transformers)+len(l.Generators)+len(l.Replacements) > 0
		}
	}
	return b
}

func (b *build) settings() (found []Setting) {
	for _, l := range b.layers {
		for _, s := range b.settingsOf(l, "spec.") {
			if s.Image != nil {
				s.Matches = b.extended || b.hasImage(l, s.Image)
			} else {
				s.Matches = b.hasTarget(l, s)
			}
			found = append(found, s.Setting)
		}
	}
	return found
}

// hasTarget goes by the objects as they were declared and renamed, and by the final ones for what that cannot show.
func (b *build) hasTarget(l *layer, s layerSetting) bool {
	target := kustomize.NewTarget(s.Target)
	if b.covers[l] == b.all && !b.renames && slices.ContainsFunc(b.objects, target.Selects) {
		return true
	}
	text := s.patch.Patch
	if s.patch.Path != "" {
		text = string(b.read(Position{Source: l.source, File: path.Join(l.dir, s.patch.Path)}))
	}
	leavesNoTrace := strings.Contains(text, "$patch") || strings.Contains(text, "/metadata/") ||
		strings.Contains(text, "allowNameChange")
	if !leavesNoTrace && !slices.ContainsFunc(b.objects, target.Marks) {
		return false
	}
	kinds := map[string]bool{s.Target.Kind: true}
	if !plainKind.MatchString(s.Target.Kind) {
		for _, o := range b.objects {
			kinds[o.ID.Kind] = true
		}
	}
	declared := map[[2]string]bool{}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		for _, line := range b.candidates(b.unit, kind) {
			if line.ids == nil {
				continue
			}
			declared[[2]string{kind, line.ids[len(line.ids)-1].Name}] = true
			before := slices.Index(line.layers, l) + 1
			if before > 0 && s.late {
				before++
			}
			if before > 0 && target.Names(line.apiVersion(), line.ids[:before]...) {
				return true
			}
		}
	}
	if leavesNoTrace && (b.remote[l] || !plainKind.MatchString(s.Target.Kind)) {
		return true
	}
	// What is left comes from a remote base, or has been renamed by a patch.
	loose := *s.Target
	loose.Name, loose.Namespace = ".*(?:"+loose.Name+").*", ""
	isOther := kustomize.NewTarget(&loose).Selects
	return slices.ContainsFunc(b.objects, func(o *manifest.Object) bool {
		return (b.extended || !declared[[2]string{o.ID.Kind, o.ID.Name}]) && isOther(o)
	})
}

var plainKind = regexp.MustCompile(`^[A-Za-z0-9]+$`)

func (line lineage) apiVersion() string {
	if line.file == "" {
		return "v1"
	}
	return scalar(line.document.root, "apiVersion")
}

func (b *build) hasImage(l *layer, image *types.Image) bool {
	name := image.Name
	if image.NewName != "" {
		name = image.NewName
	}
	isRenamedAgain, isMade := false, false
	for _, other := range b.layers {
		for i := range other.Images {
			entry := &other.Images[i]
			isRenamedAgain = isRenamedAgain || entry != image && entry.Name == name && entry.NewName != ""
			isMade = isMade || entry != image && entry.NewName == image.Name
		}
	}
	if !isRenamedAgain && !slices.ContainsFunc(b.objects, kustomize.HasImage(name)) {
		return false
	}
	if name == image.Name || isMade || b.remote[l] {
		return true
	}
	// The new name may have been there anyway, so the old one must be written somewhere.
	written, err := regexp.Compile(`(?:image|value)["']?: *(?:&\S+ +|[>|]-?\s+)?["']?(?:` + image.Name + `|` +
		regexp.QuoteMeta(image.Name) + `)(?:[:@"'\s,}]|$)`)
	return err != nil || strings.Contains(b.unit.Object.JSON(), "image: "+image.Name) ||
		slices.ContainsFunc(b.detail.Files, func(file string) bool {
			return written.Match(b.read(Position{Source: b.detail.Source, File: file}))
		})
}
