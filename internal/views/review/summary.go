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

// headline gives the plan, and says what else there is.
func headline(r *diff.Review) string {
	if r.Against != "" {
		return fmt.Sprintf("%s against %s: %s", strings.Join(r.Clusters, ", "), r.Against,
			cmp.Or(r.Summary.String(), "no object differs"))
	}
	parts := []string{"plan: " + r.Plan.String()}
	dangers := len(r.Unaccepted())
	for _, part := range []struct {
		n            int
		noun, suffix string
	}{
		{len(r.Broken()), "new failure", ""},
		{len(r.Unchecked()), "Flux object", " not checked"},
		{dangers, "danger", ""},
		{len(r.Dangers) - dangers, "danger", " accepted"},
		{len(r.Repaired), "failure", " repaired"},
	} {
		if part.n > 0 {
			parts = append(parts, plural(part.n, part.noun)+part.suffix)
		}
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
func title(r *diff.Review, c block) string {
	text := fmt.Sprintf("%s %s%s", c.Object, c.Type, where(r, c.Scope))
	if c.objects != nil {
		text = fmt.Sprintf("%s %s alike%s", plural(len(c.objects), "object"), c.Type, where(r, c.Scope))
	}
	if c.Remark != "" {
		text += " (" + c.Remark + ")"
	}
	return text
}

// A section is a part of the summary.
type section struct {
	Title string
	// Alarming marks dangers, new failures and what could not be checked.
	Alarming bool
	Entries  []entry
}

// An entry is a sentence, the message that it quotes, and what to do about it.
type entry struct{ Text, Quote, Hint string }

// summarize returns the sections that have something to say, the most urgent
// first. An entry names at most so many objects.
func summarize(r *diff.Review, most int) []section {
	s := summary{r, most}
	accepted := slices.DeleteFunc(slices.Clone(r.Dangers), func(f diff.Finding) bool { return !f.Accepted })
	return slices.DeleteFunc([]section{
		{"New failures", true, s.failures(r.Broken(), "fails")},
		{"Not checked", true, s.failures(r.Unchecked(), "fails")},
		{"Releases", false, s.releases()},
		{"Dangers", true, s.findings(r.Unaccepted())},
		{"Accepted dangers", false, s.findings(accepted)},
		{"Repaired", false, s.failures(r.Repaired, "no longer fails")},
		{"Charts", false, s.bumps(r.Charts)},
		{"Images", false, s.bumps(r.Images)},
		{"Notes", false, append(s.findings(r.Notes), s.failures(r.StandingFailures, "still fails")...)},
	}, func(s section) bool { return len(s.Entries) == 0 })
}

type summary struct {
	*diff.Review
	most int
}

func (s summary) names(ids []manifest.ID) string {
	group := make([]statement, len(ids))
	for i, id := range ids {
		group[i].object = id
	}
	return s.subjects(group)
}

// of names the clusters of an entry's subject.
func (s summary) of(scope diff.Scope) string { return where(s.Review, scope) }

func (s summary) releases() []entry {
	var all []statement
	for _, r := range s.Releases {
		text := s.of(r.Scope) + ": " + cmp.Or(strings.Join(r.Actions, ", then "), "test")
		if len(r.Hooks) > 0 {
			text += "; runs the hooks " + s.names(r.Hooks)
		}
		id := manifest.ID{Namespace: r.Namespace, Name: r.Name}
		all = append(all, statement{subject: id.NamespacedName(), entry: entry{Text: text}, object: id})
	}
	return s.once(all)
}

func (s summary) findings(findings []diff.Finding) []entry {
	var all []statement
	for _, f := range findings {
		all = append(all, statement{
			entry: entry{Text: s.of(f.Scope) + " " + f.Message, Hint: f.Hint}, object: f.Object, owner: f.Owner,
		})
	}
	return s.once(all)
}

func (s summary) failures(failures []diff.Failure, verb string) []entry {
	var all []statement
	for _, f := range failures {
		text := fmt.Sprintf("%s %s with %s", s.of(f.Scope), verb, f.Reason)
		if f.Unchecked {
			text = fmt.Sprintf("%s could not be checked (%s)", s.of(f.Scope), f.Reason)
		}
		var at, blocks string
		if f.Location != "" {
			at = " at " + f.Location
		}
		if f.Blocks > 0 && verb == "fails" {
			blocks = ", and blocks " + plural(f.Blocks, "more object")
		}
		all = append(all, statement{
			object: f.Object, subject: f.Object.String() + at, entry: entry{text + blocks, f.Message, f.Hint},
			alone: f.Object.String() + text + at + blocks,
		})
	}
	return s.once(all)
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
		text := fmt.Sprintf("%s %s for %s%s", b.Name, digest.ReplaceAllString(change, "$1"), s.names(b.Owners), s.of(b.Scope))
		entries = append(entries, entry{Text: text})
	}
	return entries
}
