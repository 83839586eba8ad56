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
func markdown(r *diff.Review, o Options) string {
	o.Color = false
	room := cmp.Or(o.Limit, math.MaxInt) - len(leftOut(r.Changes, 0))
	var head string
	for _, most := range []int{1000, 100, 30, 10, 3, 1, 0} {
		if head = markdownSummary(r, most); len(head) <= room {
			break
		}
	}
	room -= len(head)

	// The smallest go in first, so that one large CRD does not keep out twenty edits.
	type block struct {
		owner manifest.ID
		text  string
		shown bool
	}
	blocks, frames := make([]*block, len(r.Changes)), map[manifest.ID]int{}
	for i, c := range r.Changes {
		text := describe(r, c, o)
		fence := fenceFor(text, 3)
		blocks[i] = &block{owner: c.Owner, text: fence + "diff\n" + text + fence + "\n\n"}
	}
	for _, g := range r.Owners {
		frames[g.Owner] = len(details(g, ""))
	}
	for _, b := range slices.SortedStableFunc(slices.Values(blocks), func(a, b *block) int { return len(a.text) - len(b.text) }) {
		if cost := len(b.text) + frames[b.owner]; cost <= room {
			room, frames[b.owner], b.shown = room-cost, 0, true
		}
	}

	var body strings.Builder
	var dropped []diff.Change
	for _, g := range r.Owners {
		var inner strings.Builder
		for _, c := range g.Changes {
			if blocks[0].shown {
				inner.WriteString(blocks[0].text)
			} else {
				dropped = append(dropped, c)
			}
			blocks = blocks[1:]
		}
		if inner.Len() > 0 {
			body.WriteString(details(g, inner.String()))
		}
	}
	foot := leftOut(dropped, 0)
	for _, most := range []int{1, 3, 10, 30} {
		if longer := leftOut(dropped, most); len(head)+body.Len()+len(longer) <= o.Limit {
			foot = longer
		}
	}
	return head + body.String() + foot
}

func details(g diff.Owner, inner string) string {
	owner := html.EscapeString(inert(g.Owner.String()))
	return fmt.Sprintf("<details><summary><code>%s</code>: %s</summary>\n\n%s</details>\n\n", owner, g.Counts, inner)
}

// leftOut says what did not fit, and names at most so many.
func leftOut(changes []diff.Change, most int) string {
	if len(changes) == 0 {
		return ""
	}
	text := "**Left out to fit the size limit:** " + plural(len(changes), "object")
	if most > 0 {
		ids := make([]manifest.ID, len(changes))
		for i, c := range changes {
			ids[i] = c.Object
		}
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
	fmt.Fprintf(&out, "### flate: %s\n\n", headline(r))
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
	if all := r.Owners; len(all) > 0 {
		out.WriteString("| Owner | Added | Changed | Removed |\n| --- | --: | --: | --: |\n")
		for _, g := range all[:min(len(all), most)] {
			owner := strings.NewReplacer("|", "¦").Replace(code(shorten(g.Owner.String()))) // a bar ends a cell even in a code span
			fmt.Fprintf(&out, "| %s | %d | %d | %d |\n", owner, g.Added, g.Changed, g.Removed)
		}
		more(len(all))
	}
	return out.String()
}

// shorten keeps one message from filling the comment.
func shorten(text string) string { return terminal.Cut(text, 1500) }
