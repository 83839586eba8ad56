package store

import (
	"sync"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
)

// A sight is what the Readers of one step look at. Through it, their reads can be repeated in a later run.
type sight struct {
	store  *Store
	opened *opened
	// bindings counts the stores that it has had before.
	bindings int
}

// opened holds the files of a source that a reconciliation has read.
type opened struct {
	source manifest.ID
	names  sync.Map
}

// ByFile returns the artifact of a source for a controller that reads it to the end before it returns its last outcome.
// The reconciliation then depends on the files that it opens, and an edit of any other leaves it alone.
func (r *Reader) ByFile(source manifest.ID, a *artifact.Artifact) *artifact.Artifact {
	if a == nil || a.Layout == "" {
		return a
	}
	files := &opened{source: source}
	r.opened = files
	return a.Noting(func(name string) { files.names.Store(name, nil) })
}

// covers reports whether two artifacts of a source differ at most in the content of files.
func (o *opened) covers(source manifest.ID, old, now *artifact.Artifact) bool {
	if o == nil || o.source != source || old == nil || now == nil {
		return false
	}
	return old.Layout == now.Layout && old.Revision == now.Revision
}

// Join returns one record for those of all the steps of a reconciliation.
func Join(steps []*Reads) *Reads {
	all := &Reads{}
	var files *opened
	for _, r := range steps {
		all.facts, all.answers = append(all.facts, r.facts...), append(all.answers, r.answers...)
		all.ids = append(all.ids, r.ids...)
		for _, sees := range r.sights {
			if sees.opened == nil {
				sees.opened = files
			}
			files, all.sights = sees.opened, append(all.sights, sees)
		}
	}
	return all
}

// Bind has [Reads.Hold] ask another store. A record that waits for a later run is bound to nil, so that it keeps
// none alive.
func (r *Reads) Bind(s *Store) {
	for _, sees := range r.sights {
		if sees.store != s {
			sees.store = s
			sees.bindings++
		}
	}
}

// Opened reports whether a file was read through [Reader.ByFile].
func (r *Reads) Opened(name string) bool {
	files := r.sights[len(r.sights)-1].opened
	if files == nil {
		return false
	}
	_, found := files.names.Load(name)
	return found
}
