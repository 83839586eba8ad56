package review

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/diag/terminal"
	"flate/internal/manifest"
)

// markdown returns a comment within the limit. The summary comes first, and is
// shortened only if it does not fit alone. Objects are shown whole or not at all.
func markdown(j Job) string {
	r, o := j.Review, j.Options
	o.Color = false
	everything := make([]manifest.ID, len(r.Changes))
	room := cmp.Or(o.Limit, math.MaxInt) - len(leftOut(everything, 0))
	var head string
	for _, most := range []int{1000, 100, 30, 10, 3, 1, 0} {
		head = markdownSummary(r, most)
		if len(head) <= room {
			break
		}
	}
	room -= len(head)

	// The smallest go in first, so that one large object does not keep out twenty edits.
	all := folded(r, o)
	opened := map[string]bool{}
	for _, p := range slices.SortedStableFunc(slices.Values(all), func(a, b *piece) int { return len(a.text) - len(b.text) }) {
		cost := len(p.text)
		if !opened[p.fold] {
			cost += len(details(p.fold, ""))
		}
		if cost <= room {
			room, opened[p.fold], p.shown = room-cost, true, true
		}
	}

	var body, inner strings.Builder
	var dropped []manifest.ID
	for i, p := range all {
		if p.shown {
			inner.WriteString(p.text)
		} else {
			dropped = append(dropped, p.objects...)
		}
		if inner.Len() > 0 && (i+1 == len(all) || all[i+1].fold != p.fold) {
			body.WriteString(details(p.fold, inner.String()))
			inner.Reset()
		}
	}
	slices.SortFunc(dropped, manifest.ID.Compare)
	dropped = slices.Compact(dropped)
	foot := leftOut(dropped, 0)
	for _, most := range []int{1, 3, 10, 30} {
		if longer := leftOut(dropped, most); len(head)+body.Len()+len(longer) <= o.Limit {
			foot = longer
		}
	}
	return head + body.String() + foot
}

// A piece is a block as Markdown, with the heading of the fold that it lies in.
type piece struct {
	fold, text string
	objects    []manifest.ID
	shown      bool
}

// folded returns the repeated edits in one fold, and then the others in one for each owner.
func folded(r *diff.Review, o Options) (all []*piece) {
	folds := map[manifest.ID]string{}
	for _, g := range r.Owners {
		folds[g.Owner] = fmt.Sprintf("<code>%s</code>: %s", html.EscapeString(inert(g.Owner.String())), g.Counts)
	}
	shared, own := blocks(r.Changes)
	for _, b := range append(shared, own...) {
		text := describe(r, b, o)
		fence := fenceFor(text, 3)
		p := &piece{fold: "Edits that several objects share", text: fence + "diff\n" + text + fence + "\n\n", objects: b.objects}
		if b.objects == nil {
			p.fold, p.objects = folds[b.Owner], []manifest.ID{b.Object}
		}
		all = append(all, p)
	}
	return all
}

func details(heading, inner string) string {
	return fmt.Sprintf("<details><summary>%s</summary>\n\n%s</details>\n\n", heading, inner)
}

// leftOut says what did not fit, and names at most so many.
func leftOut(ids []manifest.ID, most int) string {
	if len(ids) == 0 {
		return ""
	}
	text := "**Left out to fit the size limit:** " + plural(len(ids), "object")
	if most > 0 {
		text += " (" + prose(summary{most: most}.names(ids)) + ")"
	}
	return text + ". `flate diff` shows them all.\n"
}

// markdownSummary has at most so many entries in a list.
func markdownSummary(r *diff.Review, most int) string {
	var out strings.Builder
	more := func(n int) {
		if n > most {
			fmt.Fprintf(&out, "- and %d more\n", n-most)
		}
		out.WriteString("\n")
	}
	heading := headline(r)
	if r.Against != "" { // it names clusters
		heading = prose(heading)
	}
	fmt.Fprintf(&out, "### flate: %s\n\n", heading)
	if most == 0 {
		return out.String() + "The summary is left out to fit the size limit.\n\n"
	}
	for _, s := range summarize(r, min(most, 12)) {
		if s.Alarming {
			s.Title = "⚠️ " + s.Title
		}
		fmt.Fprintf(&out, "**%s**\n\n", s.Title)
		for _, e := range s.Entries[:min(len(s.Entries), most)] {
			out.WriteString("- " + prose(shorten(e.Text)) + "\n")
			if strings.TrimSpace(e.Quote) != "" {
				out.WriteString("  - " + code(shorten(e.Quote)) + "\n")
			}
			if e.Hint != "" {
				out.WriteString("  - hint: " + prose(shorten(e.Hint)) + "\n")
			}
		}
		more(len(s.Entries))
	}
	if len(r.Owners) == 0 {
		return out.String()
	}
	// A long table says little, so owners with the same counts then share a row.
	const longTable = 10
	var rows []diff.Counts
	var owners [][]manifest.ID
	for _, g := range r.Owners {
		i := slices.Index(rows, g.Counts)
		if i < 0 || len(r.Owners) <= longTable {
			i, rows, owners = len(rows), append(rows, g.Counts), append(owners, nil)
		}
		owners[i] = append(owners[i], g.Owner)
	}
	out.WriteString("| Owner | Added | Changed | Removed |\n| --- | --: | --: | --: |\n")
	for i, n := range rows[:min(len(rows), most)] {
		names := shorten(summary{r, min(most, 12)}.names(owners[i]))
		names = strings.ReplaceAll(code(names), "|", "¦") // a bar ends a cell even in a code span
		fmt.Fprintf(&out, "| %s | %d | %d | %d |\n", names, n.Added, n.Changed, n.Removed)
	}
	more(len(rows))
	return out.String()
}

// shorten keeps one message from filling the comment.
func shorten(text string) string { return terminal.Cut(text, 1500) }
