// Package affected says what a change to some files would render again. Call [Units].
//
// It knows which files changed and not how, so it errs on the side of more.
package affected

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/kustomization"
	"flate/internal/controllers/resourceset"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// A wave spreads a change through one cluster.
type wave struct {
	*simulate.Cluster
	checkout fs.FS
	finder   *locate.Finder
	// readers holds the units that render from each object.
	readers map[manifest.ID][]*scheduler.Unit

	// why holds the first reason found for each unit, and changed the objects that may differ.
	why     map[manifest.ID]string
	changed map[manifest.ID]bool
}

// Units returns the units that would run again, each with the reason. files are
// paths in checkout: files or directories, which need not exist.
func Units(c *simulate.Cluster, checkout fs.FS, files []string) map[manifest.ID]string {
	w := &wave{
		Cluster: c, checkout: checkout, finder: locate.New(c.Result, checkout),
		readers: readersIn(c), why: map[manifest.ID]string{}, changed: map[manifest.ID]bool{},
	}
	for _, file := range files {
		for _, key := range c.Store.Keys() {
			if seed := c.Store.Claims(key)[0]; seed.Owner.IsZero() && w.finder.Unit(key.ID, "").File == file {
				w.change(key.ID, "is declared in "+file)
			}
		}
		for u := range c.Walk() {
			switch name := path.Base(file); {
			case file == ".flate.yaml", file == "flate.lock":
				w.change(u.ID, file+" holds its settings")
			case (name == ".sourceignore" || name == ".gitignore") && w.isCheckout(u.ID):
				w.change(u.ID, "is filtered by "+file)
			case u.ID.Is(manifest.Kustomization):
				w.build(u, file)
			default:
				w.source(u, file)
			}
		}
	}
	return w.why
}

func readersIn(c *simulate.Cluster) map[manifest.ID][]*scheduler.Unit {
	readers := map[manifest.ID][]*scheduler.Unit{}
	for _, u := range c.Units {
		reads := u.Reads
		if detail, ok := u.Detail.(*resourceset.Detail); ok {
			reads = slices.Concat(reads, detail.Providers)
		}
		for _, id := range reads {
			// What a unit only waits for does not change what it renders.
			data := id.Is(manifest.ConfigMap) || id.Is(manifest.Secret) || id.Is(manifest.InputProvider) ||
				id.Group == manifest.SourceGroup
			own := c.Unit(id) != nil && c.Unit(id).Parent == u.ID && !id.Is(manifest.HelmChart) && !u.ID.Is(manifest.Kustomization)
			if detail, ok := u.Detail.(*kustomization.Detail); ok && id.Group == manifest.SourceGroup {
				data = id == detail.Source
			}
			if data && !own {
				readers[id] = append(readers[id], u)
			}
		}
	}
	return readers
}

func (w *wave) note(id manifest.ID, reason string) {
	if w.why[id] == "" && w.Unit(id) != nil {
		w.why[id] = reason
	}
}

// change marks an object as different in any way: so is then all that it applies, and all that reads it.
func (w *wave) change(id manifest.ID, reason string) {
	if w.changed[id] {
		return
	}
	w.changed[id] = true
	w.note(id, reason)
	if u := w.Unit(id); u != nil && u.Target == "" {
		for _, child := range u.Children {
			w.change(child.ID, "is applied by "+id.String())
		}
	}
	for _, reader := range w.readers[id] {
		w.change(reader.ID, "reads "+id.String())
	}
}

func (w *wave) isCheckout(source manifest.ID) bool {
	u := w.Unit(source)
	return u != nil && u.Status.Artifact != nil && u.Status.Artifact.Checkout
}

// within reports whether name is dir or lies below it.
func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func overlap(a, b string) bool { return within(a, b) || within(b, a) }

// build follows a file into a Kustomization, and on to the objects that it has a part in.
func (w *wave) build(u *scheduler.Unit, file string) {
	detail, ok := u.Detail.(*kustomization.Detail)
	if !ok || !w.isCheckout(detail.Source) {
		return
	}
	named := func(name string) bool { return within(name, file) }
	read := slices.ContainsFunc(detail.Files, named)
	if !read && !w.wouldRead(detail, file) {
		return
	}
	w.note(u.ID, "builds "+file)
	if !read || u.Target != "" {
		return // what it would add is not known yet, and what it would lose is gone
	}
	var sure, possible []*manifest.Object
	for _, child := range u.Children {
		if inputs, known := w.finder.Inputs(u, child); slices.ContainsFunc(inputs, named) {
			sure = append(sure, child)
		} else if !known {
			possible = append(possible, child)
		}
	}
	if len(sure) == 0 {
		possible = u.Children // such as a transformer's configuration
	}
	for _, child := range sure {
		w.change(child.ID, "is made from "+file)
	}
	for _, child := range possible {
		w.change(child.ID, "may be changed by "+file)
	}
}

// wouldRead reports whether a build would meet a file that it has not read.
func (w *wave) wouldRead(detail *kustomization.Detail, file string) bool {
	if len(detail.Files)+len(detail.Dirs) == 0 {
		return overlap(file, detail.Dir) // it has not got as far as building
	}
	if slices.ContainsFunc(detail.Absent, func(name string) bool { return overlap(name, file) }) {
		return true
	}
	if extension := path.Ext(file); extension != ".yaml" && extension != ".yml" && extension != "" {
		return false
	}
	// A directory that is scanned takes in whatever appears in it.
	for entry := file; entry != "."; entry = path.Dir(entry) {
		if _, err := fs.Stat(w.checkout, entry); err != nil && slices.Contains(detail.Dirs, path.Dir(entry)) {
			return true
		}
	}
	return false
}
