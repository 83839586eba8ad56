package report

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/analysis/lint"
	"flate/internal/analysis/locate"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Finding is one cause or warning, however many objects and clusters it concerns.
type Finding struct {
	Severity diag.Severity `json:"severity"`
	// ID is that of a warning, or Flux's reason for a failure.
	ID      string `json:"id"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`

	Clusters []string `json:"clusters"`
	// Owner is the Flux object that it was found in, and Object the rendered one that it is about, if any.
	Owner  string `json:"owner"`
	Object string `json:"object,omitempty"`
	Field  string `json:"field,omitempty"`
	// File is relative to the root of the repository, or to that of Source if there is one.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Source string `json:"source,omitempty"`
	// Blocks names the Flux objects that wait for Owner, and Also the others that have the same finding.
	Blocks []string `json:"blocks,omitempty"`
	Also   []string `json:"also,omitempty"`

	// at is File, Line and Source in words, and anchor the nearest place in the repository.
	at          string
	anchor      locate.Position
	excerpt     []locate.Line
	unreachable bool
	related     manifest.ID
}

func (f Finding) isError() bool { return f.Severity == diag.Error }

// IsWarning reports whether the finding has the id of a warning, and so can be silenced, though it may have been
// made an error.
func (f Finding) IsWarning() bool {
	_, known := diag.Catalogue.Lookup(f.ID)
	return known && !f.unreachable
}

// Place returns the nearest place in the user's repository. It is zero if there is none.
func (f Finding) Place() locate.Position { return f.anchor }

// subject names the owner and the object.
func (f Finding) subject() string { return strings.TrimSuffix(f.Owner+": "+f.Object, ": ") }

// warnings returns all that is said about a cluster, but for the causes of its failures.
func warnings(c *simulate.Cluster, linter *lint.Linter) []diag.Diagnostic {
	all := slices.Concat(c.Diagnostics, linter.Check(c))
	for _, u := range c.Units {
		all = append(all, u.Warnings...)
	}
	return all
}

// standing returns the warnings of a cluster's baseline, and the units that only its failures keep from being ready.
func standing(c *simulate.Cluster, baseline *lint.Linter) (stood map[diag.Identity]bool, units map[manifest.ID]bool) {
	stood, units = map[diag.Identity]bool{}, map[manifest.ID]bool{}
	if c.Before == nil {
		return stood, units
	}
	for _, d := range warnings(c.Before, baseline) {
		stood[d.Identity()] = true
	}
	for _, u := range c.Units {
		units[u.ID] = u.Status.Failed()
	}
	for _, u := range c.Causes() {
		if u.Status.Failed() && slices.ContainsFunc(u.Status.Causes, func(d diag.Diagnostic) bool { return !c.Stood(d) }) {
			for _, id := range append(slices.Clip(u.Blocks), u.ID) {
				units[id] = false
			}
		}
	}
	return stood, units
}

// addFindings adds those of the cluster to a report, and its verdict.
func (v view) addFindings(r *Report, checkout fs.FS) {
	all, causes := warnings(v.Cluster, v.linter), map[manifest.ID]bool{}
	for _, u := range v.Causes() {
		causes[u.ID] = true
		for _, d := range u.Status.Causes {
			if d.Severity == diag.Warning {
				d.Code = diag.Undecided
			}
			all = append(all, d)
		}
	}
	slices.SortFunc(all, diag.Compare)
	finder := locate.New(v.Result, checkout)
	var judged []diag.Diagnostic
	for _, raised := range all {
		u := v.Unit(raised.Unit)
		var owner *manifest.Object
		if u != nil {
			owner = u.Object
		}
		d, kept := v.Levels[v.Name].Judge(raised, owner)
		switch {
		case !v.shows(d.Unit):
		case !kept:
			r.Summary.Silenced++
		case v.OnlyNew && (v.stood[raised.Identity()] || causes[d.Unit] && v.Stood(raised) && !u.Status.Unreachable):
			r.Summary.Standing++
		default:
			f := v.finding(d, finder)
			if causes[d.Unit] && (raised.Severity == diag.Error || d.Code == diag.Undecided) {
				f.unreachable = u.Status.State == store.Unknown && u.Status.Unreachable
				for _, id := range u.Blocks {
					f.Blocks = append(f.Blocks, id.String())
				}
			}
			if !f.unreachable {
				judged = append(judged, d)
			}
			r.Findings = append(r.Findings, f)
		}
	}
	shown := slices.DeleteFunc(v.Listed(), func(u *scheduler.Unit) bool { return !v.shows(u.ID) || v.standing[u.ID] })
	r.verdict = max(r.verdict, simulate.Judge(shown, judged))
}

func (v view) finding(d diag.Diagnostic, finder *locate.Finder) Finding {
	at := finder.Diagnostic(d)
	f := Finding{
		Severity: d.Severity, ID: d.Code, Message: strings.TrimSpace(d.Message), Hint: strings.TrimSpace(d.Hint), Clusters: []string{v.Name},
		Owner: d.Unit.String(), Field: d.Field,
		File: at.File, Line: at.Line, at: at.String(), anchor: at, related: d.Related,
	}
	if d.Object != nil && d.Object.ID != d.Unit {
		f.Object = d.Object.ID.String()
	}
	if !at.Source.IsZero() {
		f.Source = at.Source.String()
	}
	if !at.Own() || !filepath.IsLocal(at.File) {
		f.anchor = finder.Anchor(d.Unit)
	}
	// The values of a release or a patch may be what a Secret is made of.
	if !d.Subject().Is(manifest.Secret) {
		f.excerpt = finder.Excerpt(at)
	}
	return f
}

// oneFix holds the ids of the warnings that have one fix for each message, wherever they are raised.
var oneFix = []string{
	diag.MissingNamespace, diag.UnknownKind, diag.DanglingReference, diag.DanglingAddress, diag.MissingImage,
	diag.Deprecated, diag.UnusedVariable,
}

// merge makes one finding of those that have one fix, and sorts errors first.
func merge(findings []Finding) []Finding {
	type key struct{ severity, id, message, at, object string }
	merged, index := []Finding{}, map[key]int{}
	for _, f := range findings {
		k := key{string(f.Severity), f.ID, f.Message, cmp.Or(f.at, f.Owner), f.Object}
		if slices.Contains(oneFix, f.ID) {
			k.at, k.object = "", ""
		}
		i, known := index[k]
		if !known {
			index[k], merged = len(merged), append(merged, f)
			continue
		}
		first := &merged[i]
		first.Clusters, first.Blocks = union(first.Clusters, f.Clusters...), union(first.Blocks, f.Blocks...)
		if f.Owner != first.Owner {
			first.Also = union(first.Also, f.Owner)
		}
	}
	slices.SortStableFunc(merged, func(a, b Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return merged
}

// sumUpOrder puts one warning in place of all that matter only to a fresh cluster.
func sumUpOrder(findings []Finding) []Finding {
	isOrder := func(f Finding) bool { return f.ID == diag.BootstrapOrder && !f.isError() }
	first := slices.IndexFunc(findings, isOrder)
	if first < 0 {
		return findings
	}
	sum, count := findings[first], 1
	for _, f := range findings[first+1:] {
		if isOrder(f) {
			count, sum.Clusters = count+1, union(sum.Clusters, f.Clusters...)
		}
	}
	if count > 1 {
		sum = Finding{
			Severity: sum.Severity, ID: sum.ID, Clusters: sum.Clusters, Owner: sum.Owner, anchor: sum.anchor,
			Message: fmt.Sprintf("here and in %s, a fresh cluster may need something before it is there; flate test -v lists them",
				counted(count-1, "other place")),
		}
	}
	return slices.Insert(slices.DeleteFunc(findings, isOrder), first, sum)
}

func union(list []string, more ...string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
