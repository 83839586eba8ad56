// Package locate leads from a field of a rendered object back to the line that
// a person would edit: in a manifest, a patch, a ResourceSet or the values of a
// HelmRelease. Make a [Finder] with [New].
//
// Renders keep no positions, which would slow every run. A Finder instead reads
// the sources again when it is asked, and matches them with the result. Where
// it cannot tell, it gives the nearest thing that it is sure of.
package locate

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"flate/internal/diag"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// A Position is a line of a file. The zero Position is unknown.
type Position struct {
	// Source is the Flux source that holds File. It is zero for the user's own
	// files: those of the checkout, relative to its root, and those given by flags.
	Source manifest.ID
	File   string
	// Line counts from 1, and is 0 for the file as a whole.
	Line int

	// opens is set if the value here is text whose first line is the next line of the file.
	opens bool
}

// Own reports whether the position is in one of the user's own files.
func (p Position) Own() bool { return p.File != "" && p.Source.IsZero() }

// String returns "file:line", followed by the source if that is not the checkout.
func (p Position) String() string {
	text := p.File
	if p.Line > 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	if p.File != "" && !p.Source.IsZero() {
		text += fmt.Sprintf(" in %s", p.Source)
	}
	return text
}

// A Finder locates the objects of one cluster. It belongs to one goroutine.
type Finder struct {
	result   *scheduler.Result
	checkout fs.FS

	documents map[Position][]passage
	layouts   map[manifest.ID][]declaration
	// lineages holds the candidates of a unit and a kind.
	lineages map[[2]manifest.ID][]lineage
	// depth counts the owners being followed, since a Kustomization may patch itself.
	depth int
}

// New returns a Finder for a result that was rendered from checkout.
func New(result *scheduler.Result, checkout fs.FS) *Finder {
	return &Finder{
		result: result, checkout: checkout,
		documents: map[Position][]passage{}, layouts: map[manifest.ID][]declaration{}, lineages: map[[2]manifest.ID][]lineage{},
	}
}

// Diagnostic returns the position of what a diagnostic is about.
func (f *Finder) Diagnostic(d diag.Diagnostic) Position {
	switch {
	case d.File != "":
		p := f.file(d.Source, d.File)
		p.Line, p.opens = d.Line, false
		return p
	case d.Object == nil:
		if u := f.result.Unit(d.Unit); u != nil {
			if at, found := f.inValuesFrom(u, d.Field); found {
				return at
			}
		}
		return f.Unit(d.Unit, d.Field)
	}
	return f.Field(d.Unit, d.Object, sharpen(d))
}

// sharpen extends the field of a diagnostic about a map, such as the labels, to the entry that its message quotes.
func sharpen(d diag.Diagnostic) string {
	value, _ := manifest.ValueAt(d.Object.Content(), d.Field)
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		text, _ := entries[key].(string)
		if d.Field != "" && (strings.Contains(d.Message, ": "+strconv.Quote(key)) ||
			text != "" && strings.Contains(d.Message, ": "+strconv.Quote(text))) {
			return d.Field + "[" + key + "]"
		}
	}
	return d.Field
}

// Unit returns the position of a field of an object of the hub, as its owner applied it.
func (f *Finder) Unit(id manifest.ID, field string) Position {
	claims := f.result.Store.Claims(store.Key{ID: id})
	if len(claims) == 0 {
		return Position{}
	}
	return f.Field(claims[0].Owner, claims[0].Object, field)
}

// Anchor returns the nearest position in the user's own files at or above a unit.
func (f *Finder) Anchor(id manifest.ID) Position {
	for _, owner := range slices.Backward(append(f.result.Owners(id), id)) {
		if p := f.Unit(owner, ""); p.Own() {
			return p
		}
	}
	return Position{}
}

// Field returns the position of a field of an object that owner rendered, or of
// the object itself if field is empty.
func (f *Finder) Field(owner manifest.ID, o *manifest.Object, field string) Position {
	const deepest = 16
	if f.depth == deepest {
		return Position{}
	}
	f.depth++
	defer func() { f.depth-- }()
	switch u := f.result.Unit(owner); {
	case u == nil:
		return f.inFiles(o, manifest.PathSteps(o.Content(), field))
	case owner.Is(manifest.Kustomization):
		return f.inKustomization(u, o, field)
	case owner.Is(manifest.HelmRelease):
		return f.inRelease(u, o, field)
	case owner.Is(manifest.ResourceSet):
		return f.inResourceSet(u, o, field)
	}
	return f.Unit(owner, "")
}

// inFiles looks for an object that was read as it is.
func (f *Finder) inFiles(o *manifest.Object, steps []manifest.Step) Position {
	for _, name := range o.Origin.Files {
		for _, document := range f.parse(f.file(o.Origin.Source, name)) {
			if id := document.id(); id.Kind == o.ID.Kind && id.Name == o.ID.Name &&
				(id.Namespace == "" || id.Namespace == o.ID.Namespace) {
				return document.find(steps, true).at
			}
		}
	}
	return Position{}
}

func (f *Finder) inResourceSet(u *scheduler.Unit, o *manifest.Object, field string) Position {
	template, _ := manifest.ValueAt(u.Object.Content(), o.Origin.Template)
	if text, isText := template.(string); isText {
		return search(f.Unit(u.ID, o.Origin.Template), text, o.ID.Kind, manifest.PathSteps(o.Content(), field))
	}
	return f.Unit(u.ID, strings.TrimSuffix(o.Origin.Template+"."+field, "."))
}

// search looks through a template, which is not yet YAML, for a kind and then for the keys of a field.
func search(start Position, template, kind string, steps []manifest.Step) Position {
	if !start.opens {
		return start
	}
	lines := strings.Split(template, "\n")
	found := max(slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "kind: "+kind }), 0)
	for _, step := range steps {
		if step.Index >= 0 {
			continue
		}
		for i := found; i < len(lines) && (i == found || !strings.HasPrefix(lines[i], "---")); i++ {
			if strings.HasPrefix(strings.TrimLeft(lines[i], " -"), step.Key+":") {
				found = i
				break
			}
		}
	}
	start.Line, start.opens = start.Line+found+1, false
	return start
}

// file returns the position of a whole file of a source, as a file of the checkout if it is one.
func (f *Finder) file(source manifest.ID, name string) Position {
	p := Position{Source: source, File: name, opens: true}
	u := f.result.Unit(source)
	if u == nil || u.Status.Artifact == nil {
		return p
	}
	// spec.include adds files that the checkout does not have.
	own := u.Status.Artifact.Original(name)
	if _, err := fs.Stat(f.checkout, own); err == nil {
		p.Source, p.File = manifest.ID{}, own
	}
	return p
}

// files returns the file system of a source, or nil.
func (f *Finder) files(source manifest.ID) fs.FS {
	if u := f.result.Unit(source); u != nil && u.Status.Artifact != nil {
		return u.Status.Artifact.FS
	}
	return nil
}

// read returns the text of a position's file, or nothing if it cannot be read.
func (f *Finder) read(p Position) []byte { return textOf(f.open(p)) }

var textOf = filetree.Parse(manifest.Text)

// open returns a position's file. One that is not there is empty.
func (f *Finder) open(p Position) *filetree.Tree {
	files := f.files(p.Source)
	if p.Own() {
		files = f.checkout
	}
	if files != nil {
		if file, err := filetree.FromFS(files).At(p.File); err == nil && !file.IsDir() {
			return file
		}
	}
	var data []byte
	if p.Own() {
		data, _ = os.ReadFile(p.File) // a flag has named it
	}
	return filetree.Text("", data)
}
