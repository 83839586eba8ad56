package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/manifest"
)

const arrow = "→"

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// headline says in one line how much there is.
func headline(r *diff.Review) string {
	parts := []string{cmp.Or(r.Summary.String(), "no object to show")}
	if n := len(r.Dangers); n > 0 {
		parts = append(parts, plural(n, "danger"))
	}
	if n := len(r.NewFailures); n > 0 {
		parts = append(parts, plural(n, "new failure"))
	}
	if n := len(r.Repaired); n > 0 {
		parts = append(parts, plural(n, "failure")+" repaired")
	}
	return strings.Join(parts, "; ")
}

// where names the clusters of something, unless there is only the one.
func where(r *diff.Review, s diff.Scope) string {
	switch {
	case !slices.Equal(s.Clusters, r.Clusters):
		return " in " + strings.Join(s.Clusters, ", ")
	case len(r.Clusters) == 2:
		return " in both clusters"
	case len(r.Clusters) > 2:
		return " in all " + plural(len(r.Clusters), "cluster")
	}
	return ""
}

// title names a change without its owner.
func title(r *diff.Review, c diff.Change) string {
	text := fmt.Sprintf("%s %s%s", c.Object, c.Type, where(r, c.Scope))
	if c.Remark != "" {
		text += " (" + c.Remark + ")"
	}
	return text
}

// A section is a part of the summary.
type section struct {
	Title string
	// Alarming marks dangers and new failures.
	Alarming bool
	Entries  []entry
}

// An entry is a sentence, the message that it quotes, and what to do about it.
type entry struct{ Text, Quote, Hint string }

// summarize returns the sections that have something to say, the most urgent
// first. An entry names at most so many objects.
func summarize(r *diff.Review, most int) []section {
	s := summary{r, most}
	return slices.DeleteFunc([]section{
		{"Dangers", true, s.dangers()},
		{"New failures", true, s.failures(r.NewFailures, "fails")},
		{"Repaired", false, s.failures(r.Repaired, "no longer fails")},
		{"Charts", false, s.bumps(r.Charts)},
		{"Images", false, s.bumps(r.Images)},
		{"Notes", false, append(s.notes(), s.failures(r.StandingFailures, "still fails")...)},
	}, func(s section) bool { return len(s.Entries) == 0 })
}

type summary struct {
	*diff.Review
	most int
}

func (s summary) names(ids []manifest.ID) string {
	var names []string
	for i, id := range ids[:min(len(ids), s.most)] {
		if names = append(names, id.String()); i > 0 && id.Kind == ids[i-1].Kind {
			names[i] = id.NamespacedName()
		}
	}
	if more := len(ids) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// of names the clusters of an entry's subject.
func (s summary) of(scope diff.Scope) string { return where(s.Review, scope) }

func (s summary) dangers() []entry {
	var entries []entry
	for _, f := range s.Dangers {
		entries = append(entries, entry{Text: f.Object.String() + s.of(f.Scope) + " " + f.Message, Hint: f.Hint})
	}
	return entries
}

// notes says each thing once, for all the objects that it is true of.
func (s summary) notes() []entry {
	var entries []entry
	subjects := map[entry][]manifest.ID{}
	for _, f := range s.Notes {
		e := entry{Text: s.of(f.Scope) + " " + f.Message, Hint: f.Hint}
		if subjects[e] = append(subjects[e], f.Object); len(subjects[e]) == 1 {
			entries = append(entries, e)
		}
	}
	for i, e := range entries {
		entries[i].Text = s.names(subjects[e]) + e.Text
	}
	return entries
}

func (s summary) failures(failures []diff.Failure, verb string) []entry {
	var entries []entry
	for _, f := range failures {
		text := fmt.Sprintf("%s%s %s with %s", f.Object, s.of(f.Scope), verb, f.Reason)
		if f.Location != "" {
			text += " at " + f.Location
		}
		if f.Blocks > 0 && verb == "fails" {
			text += ", and blocks " + plural(f.Blocks, "more object")
		}
		entries = append(entries, entry{text, f.Message, f.Hint})
	}
	return entries
}

var digest = regexp.MustCompile(`(sha256:[0-9a-f]{12})[0-9a-f]+`)

func (s summary) bumps(bumps []diff.Bump) []entry {
	var entries []entry
	for _, b := range bumps {
		change := b.From + " " + arrow + " " + b.To
		if b.From == "" {
			change = b.To + " is new"
		} else if b.To == "" {
			change = b.From + " is dropped"
		}
		entries = append(entries, entry{Text: fmt.Sprintf("%s %s for %s%s", b.Name, digest.ReplaceAllString(change, "$1"), s.names(b.Owners), s.of(b.Scope))})
	}
	return entries
}
