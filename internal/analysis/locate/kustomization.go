package locate

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A lineage is the declaration of one object, with the IDs that it has had.
type lineage struct {
	declaration
	// ids is nil for a remote base, whose objects are not known.
	ids []manifest.ID
	// document is the manifest, for a declaration that is a file.
	document passage
}

// Built returns an object of a Kustomization as it was before substitution, or else the object itself.
func Built(u *scheduler.Unit, o *manifest.Object) *manifest.Object {
	detail, ok := u.Detail.(*kustomization.Detail)
	if !ok {
		return o
	}
	if built := detail.Built[o.ID]; built != nil {
		return built
	}
	// The API server discards the namespace of a cluster-scoped object.
	for id, built := range detail.Built {
		id.Namespace = ""
		if id == o.ID {
			return built
		}
	}
	return o
}

// lineage returns the declaration that fits an object best, and whether any does.
func (f *Finder) lineage(u *scheduler.Unit, built *manifest.Object) (best lineage, found bool) {
	most, candidates := 0, f.candidates(u, built.ID.Kind)
	for i := range candidates {
		score := likeRemote
		if ids := candidates[i].ids; ids != nil {
			score = likeness(ids[len(ids)-1], built.ID)
		}
		if score > most {
			best, most = candidates[i], score
		}
	}
	return best, most > 0
}

// candidates returns what may have become the objects of one kind in a Kustomization. It parses only the files that
// mention the kind.
func (f *Finder) candidates(u *scheduler.Unit, kind string) []lineage {
	key := [2]manifest.ID{u.ID, {Kind: kind}}
	found, known := f.lineages[key]
	detail, isBuild := u.Detail.(*kustomization.Detail)
	if known || !isBuild {
		return found
	}
	for _, d := range f.layout(u, detail) {
		switch {
		case d.generator != nil:
			id := manifest.GroupKind{Kind: d.kind}.Named(d.generator.Namespace, d.generator.Name)
			found = append(found, lineage{declaration: d, ids: d.identities(id)})
		case d.file == "":
			found = append(found, lineage{declaration: d})
		default:
			file := f.file(detail.Source, d.file)
			if _, parsed := f.documents[file]; !parsed && !bytes.Contains(f.read(file), []byte(kind)) {
				continue
			}
			for _, document := range f.parse(file) {
				if id := document.id(); id.Kind == kind {
					found = append(found, lineage{d, d.identities(id), document})
				}
			}
		}
	}
	f.lineages[key] = found
	return found
}

// How well a declaration fits an object. Patches, replacements and hashes rename, so a name need not be exact.
const (
	likeKind = 2 * (iota + 1)
	likeRemote
	likePart
	likeName
)

func likeness(declared, built manifest.ID) (score int) {
	switch {
	case declared.Kind != built.Kind || declared.Group != built.Group:
		return 0
	case declared.Name == built.Name:
		score = likeName
	case strings.HasPrefix(built.Name, declared.Name+"-") && len(built.Name) == len(declared.Name)+len("-0123456789"):
		score = likeName
	case strings.Contains(built.Name, declared.Name):
		score = likePart
	default:
		return likeKind
	}
	if declared.Namespace == built.Namespace {
		score++
	}
	return score
}

func (f *Finder) inKustomization(u *scheduler.Unit, o *manifest.Object, field string) Position {
	built := Built(u, o)
	line, found := f.lineage(u, built)
	if !found {
		if u.ID == o.ID {
			return f.inFiles(o, manifest.PathSteps(o.Content(), field))
		}
		return f.Unit(u.ID, "spec.path")
	}
	steps := stepsIn(built, field)
	return lastWord(f.declared(line, steps), f.edits(line.layers, line.ids, built), steps)
}

// stepsIn follows a field as it was written: the data of a Secret may have been stringData.
func stepsIn(built *manifest.Object, field string) []manifest.Step {
	if rest, isData := strings.CutPrefix(field, "data"); isData && built.ID.Is(manifest.Secret) {
		if _, written := manifest.ValueAt(built.Content(), "stringData"+rest); written || built.Content()["data"] == nil {
			field = "stringData" + rest
		}
	}
	return manifest.PathSteps(built.Content(), field)
}

// lastWord picks, for a scalar, the last text that sets it, and otherwise the first that holds most of the path.
func lastWord(best match, edits []edit, steps []manifest.Step) Position {
	for _, e := range edits {
		if m := e.sets(steps); m.depth > best.depth || m.depth == len(steps) && isScalar(steps) {
			best = m
		}
	}
	return best.at
}

func (f *Finder) declared(line lineage, steps []manifest.Step) match {
	if line.file != "" {
		return line.document.find(steps, true)
	}
	l := line.layers[0]
	if line.generator == nil || len(steps) < 2 || steps[0].Key != "data" {
		return match{at: l.at(line.field)}
	}
	key := steps[1].Key
	setsKey := func(literal string) bool { return strings.HasPrefix(literal, key+"=") }
	if i := slices.IndexFunc(line.generator.LiteralSources, setsKey); i >= 0 {
		return match{l.at(fmt.Sprintf("%s.literals[%d]", line.field, i)), len(steps)}
	}
	for _, source := range line.generator.FileSources {
		name, file, named := strings.Cut(source, "=")
		if !named {
			name, file = path.Base(source), source
		}
		if name == key {
			return match{f.file(l.source, path.Join(l.dir, file)), len(steps)}
		}
	}
	return match{at: l.at(line.field)}
}

// An Edit is a setting that acts on an object after its manifest: a patch, an image, a namespace.
type Edit struct {
	// What names the setting, such as "patch" or "images".
	What string
	At   Position
}

// Edits returns the settings that act on an object that owner rendered, in the
// order in which they do. With a field, it returns those that reach it.
func (f *Finder) Edits(owner manifest.ID, o *manifest.Object, field string) (found []Edit) {
	u := f.result.Unit(owner)
	if u == nil {
		return nil
	}
	built := Built(u, o)
	var edits []edit
	if owner.Is(manifest.HelmRelease) {
		edits = f.edits(f.postRenderers(u), []manifest.ID{o.ID}, o)
	} else if line, ok := f.lineage(u, built); ok {
		edits = f.edits(line.layers, line.ids, built)
	}
	steps := stepsIn(built, field)
	for _, e := range edits {
		if field == "" {
			found = append(found, Edit{e.what, e.at()})
		} else if m := e.sets(steps); m.depth == len(steps) {
			found = append(found, Edit{e.what, m.at})
		}
	}
	return found
}

// OwnInputs returns the files of the checkout that an owner made an object of.
func (f *Finder) OwnInputs(u *scheduler.Unit, o *manifest.Object) []string {
	detail, ok := u.Detail.(*kustomization.Detail)
	if !ok {
		return f.own(o.Origin.Source, o.Origin.Files)
	}
	inputs, _ := f.Inputs(u, o)
	return f.own(detail.Source, inputs)
}

// OwnFiles returns the files of the checkout that a unit has built, or that it was read from as it is.
func (f *Finder) OwnFiles(u *scheduler.Unit) (files []string) {
	if u.Parent.IsZero() {
		files = []string{f.Unit(u.ID, "").File}
	}
	if detail, ok := u.Detail.(*kustomization.Detail); ok {
		files = append(files, f.own(detail.Source, detail.Files)...)
	}
	return files
}

func (f *Finder) own(source manifest.ID, names []string) (files []string) {
	for _, name := range names {
		if p := f.file(source, name); p.Own() {
			files = append(files, p.File)
		}
	}
	return files
}

// Inputs returns the files of its source that a Kustomization made an object
// of. known is false if others may count too, as they do under replacements.
func (f *Finder) Inputs(u *scheduler.Unit, o *manifest.Object) (files []string, known bool) {
	built := Built(u, o)
	line, known := f.lineage(u, built)
	files = []string{line.file}
	if g := line.generator; g != nil {
		for _, source := range slices.Concat(g.FileSources, g.EnvSources, []string{g.EnvSource}) {
			files = append(files, path.Join(line.layers[0].dir, source[strings.Index(source, "=")+1:]))
		}
	}
	for _, l := range line.layers {
		files = append(files, l.file)
		known = known && len(l.Replacements)+len(l.Vars)+len(l.Transformers) == 0 //nolint:staticcheck // kustomize still reads vars
	}
	for _, e := range f.edits(line.layers, line.ids, built) {
		files = append(files, e.file)
	}
	return files, known
}
