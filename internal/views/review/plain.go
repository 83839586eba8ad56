package review

import (
	"fmt"
	"math"
	"strings"

	"flate/internal/analysis/diff"
)

// A style is an ANSI code.
type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	cyan   style = "36"
	alarm  style = "1;31"
)

// A printer writes the formats that are lines of text.
type printer struct {
	Options
	review *diff.Review
	out    strings.Builder
}

func (p *printer) print(s style, text string) {
	text = inert(text)
	if p.Color && s != normal {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.out.WriteString(text + "\n")
}

// plain returns Text, Unified or GitHub. The last two have the summary as comments.
func plain(j Job) string {
	r, o := j.Review, j.Options
	p := &printer{Options: o, review: r}
	margin := "# "
	if o.Format == Text {
		margin = ""
	}
	p.print(bold, margin+headline(r))
	shared, own := blocks(r.Changes)
	if o.Format == Unified { // it is for tools that expect each object
		shared, own = nil, nil
		for _, c := range r.Changes {
			own = append(own, block{Change: c})
		}
	}
	for _, s := range append(summarize(r, math.MaxInt), section{Title: "Objects", Entries: ownerEntries(r, shared != nil)}) {
		if len(s.Entries) > 0 {
			p.section(s, margin)
		}
	}
	for _, b := range append(shared, own...) {
		p.out.WriteString("\n" + truncate(describe(r, b, o), o.Limit))
	}
	return p.out.String()
}

// ownerEntries counts the changes of each owner. Where edits repeat, owners with the same counts share a line.
func ownerEntries(r *diff.Review, repeats bool) (entries []entry) {
	var all []statement
	for _, g := range r.Owners {
		counts := ": " + g.String()
		all = append(all, statement{entry: entry{Text: counts}, object: g.Owner})
		entries = append(entries, entry{Text: g.Owner.String() + counts})
	}
	if repeats {
		return summary{r, math.MaxInt}.once(all)
	}
	return entries
}

func (p *printer) section(s section, margin string) {
	p.print(normal, strings.TrimSpace(margin))
	heading, text := bold, normal
	if s.Alarming {
		heading, text, margin = alarm, red, strings.Replace(margin, "#", "!", 1)
	}
	p.print(heading, margin+s.Title)
	for _, e := range s.Entries {
		p.print(text, margin+"  "+e.Text)
		for quoted := range strings.Lines(e.Quote) {
			p.print(normal, margin+"    "+strings.TrimSuffix(quoted, "\n"))
		}
		if e.Hint != "" {
			p.print(faint, margin+"    hint: "+e.Hint)
		}
	}
}

// describe returns one block as lines.
func describe(r *diff.Review, b block, o Options) string {
	p := &printer{Options: o, review: r}
	if o.Format == Unified {
		p.unified(b.Change)
		return p.out.String()
	}
	margin, heading, indent := "# ", "@@ %s @@", ""
	if o.Format == Text {
		margin, heading, indent = "", "  %s", "    "
	}
	text := title(r, b)
	switch {
	case b.objects != nil:
		text += ": " + summary{r, math.MaxInt}.names(b.objects)
	case o.Format != Markdown: // a comment names the owner above
		text = b.Owner.String() + ": " + text
	}
	p.print(bold, margin+text)
	p.byPath(b.Shown(), heading, indent)
	return p.out.String()
}

func (p *printer) unified(c diff.Change) {
	owner := c.Owner
	if !c.PreviousOwner.IsZero() {
		owner = c.PreviousOwner
	}
	p.print(bold, "# "+title(p.review, block{Change: c}))
	p.print(bold, fmt.Sprintf("--- %s: %s %s: %s", owner.Kind, owner.NamespacedName(), c.Object.Kind,
		c.Object.NamespacedName()))
	p.print(bold, fmt.Sprintf("+++ %s: %s %s: %s", c.Owner.Kind, c.Owner.NamespacedName(), c.Object.Kind,
		c.Object.NamespacedName()))
	for _, hunk := range objectHunks(c, p.Context) {
		p.print(cyan, hunkHeader(hunk))
		p.lines(hunk, "", "")
	}
}

func (p *printer) byPath(edits []diff.Edit, heading, indent string) {
	last := ""
	for _, e := range edits {
		if e.Type == diff.Reordered {
			e.Path += " (order)"
		}
		if e.Path != last {
			p.print(cyan, fmt.Sprintf(heading, e.Path))
		}
		last = e.Path
		for i, hunk := range editHunks(e, p.Context) {
			if i > 0 {
				p.print(faint, indent+"  ⋮")
			}
			p.lines(hunk, indent, " ")
		}
	}
}

func (p *printer) lines(hunk []line, indent, gap string) {
	for _, l := range hunk {
		p.print(map[byte]style{'-': red, '+': green}[l.Op], indent+string(l.Op)+gap+l.Text)
	}
}

// truncate cuts the text of an object at the end of a line, and keeps at least the first.
func truncate(text string, limit int) string {
	if limit == 0 || len(text) <= limit {
		return text
	}
	kept := text[:max(strings.LastIndexByte(text[:limit], '\n'), strings.IndexByte(text, '\n'))+1]
	return fmt.Sprintf("%s# truncated: %s left out by --limit-bytes\n", kept,
		plural(strings.Count(text[len(kept):], "\n"), "line"))
}
