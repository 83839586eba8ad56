// Package editor answers what an editor asks about a result: what is wrong in a file, what
// a name stands for, and what may be typed. It knows no protocol. Make a [View] with [New].
//
// It shows only what the result holds, so it is as masked as that is.
package editor

import (
	"path"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/kustomization"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/views/report"
)

// A View is one result with its report. It belongs to one goroutine at a time.
type View struct {
	Result *simulate.Result
	Report *report.Report

	finders map[*simulate.Cluster]*locate.Finder
}

// New returns the view of a result.
func New(result *simulate.Result, r *report.Report) *View {
	return &View{Result: result, Report: r, finders: map[*simulate.Cluster]*locate.Finder{}}
}

func (v *View) finder(c *simulate.Cluster) *locate.Finder {
	if v.finders[c] == nil {
		v.finders[c] = locate.New(c.Result, v.Result.Checkout.Tree())
	}
	return v.finders[c]
}

// A reader is a Kustomization whose build has read a file.
type reader struct {
	cluster *simulate.Cluster
	unit    *scheduler.Unit
	detail  *kustomization.Detail
}

func (v *View) readers(file string) (found []reader) {
	named := func(name string) bool { return strings.HasSuffix(name, path.Base(file)) }
	for _, c := range v.Result.Clusters {
		for _, u := range c.Units {
			detail, ok := u.Detail.(*kustomization.Detail)
			if ok && slices.ContainsFunc(detail.Files, named) && slices.Contains(v.finder(c).OwnFiles(u), file) {
				found = append(found, reader{c, u, detail})
			}
		}
	}
	return found
}

// Reads reports whether a cluster builds a file.
func (v *View) Reads(file string) bool { return len(v.readers(file)) > 0 }

// A rendering is an object that a document has become.
type rendering struct {
	reader
	*manifest.Object
}

// renderings returns what has become of the document at a cursor. That may also be a patch, which names its object.
func (v *View) renderings(at *cursor) (found []rendering) {
	written := at.id()
	for _, r := range v.readers(at.file.Name) {
		var named, placed []rendering
		for _, o := range r.unit.Children {
			if o.ID.Kind != written.Kind {
				continue
			}
			built := locate.Built(r.unit, o).ID
			if built.Name == written.Name && (written.Namespace == "" || built.Namespace == written.Namespace) {
				named = append(named, rendering{r, o})
			}
		}
		for _, o := range r.unit.Children {
			if len(named) == 1 || o.ID.Kind != written.Kind {
				continue
			}
			p := v.finder(r.cluster).Field(r.unit.ID, o, "")
			if p.Own() && p.File == at.file.Name && p.Line > at.first && p.Line <= at.end {
				placed = append(placed, rendering{r, o})
			}
		}
		if placed == nil {
			placed = named
		}
		found = append(found, placed...)
	}
	return found
}

// inCluster starts a line about one of the clusters, and is empty if there is only one.
func (v *View) inCluster(name string) string {
	if len(v.Result.Clusters) == 1 {
		return ""
	}
	return name + ": "
}

// once returns the items of a list without their repeats.
func once[T comparable](items []T) (kept []T) {
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item], kept = true, append(kept, item)
		}
	}
	return kept
}
