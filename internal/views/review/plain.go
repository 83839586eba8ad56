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
	if text = inert(text); p.Color && s != normal {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	p.out.WriteString(text + "\n")
}

// plain returns Text, Unified or GitHub. The last two have the summary as comments.
func plain(r *diff.Review, o Options) string {
	p := &printer{Options: o, review: r}
	margin := "# "
	if o.Format == Text {
		margin = ""
	}
	p.print(bold, margin+headline(r))
	owners := section{Title: "Objects"}
	for _, g := range r.Owners {
		owners.Entries = append(owners.Entries, entry{Text: fmt.Sprintf("%s: %s", g.Owner, g.Counts)})
	}
	for _, s := range append(summarize(r, math.MaxInt), owners) {
		if len(s.Entries) > 0 {
			p.section(s, margin)
		}
	}
	for _, c := range r.Changes {
		p.out.WriteString("\n" + truncate(describe(r, c, o), o.Limit))
	}
	return p.out.String()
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

// describe returns one change as lines.
func describe(r *diff.Review, c diff.Change, o Options) string {
	p := &printer{Options: o, review: r}
	switch o.Format {
	case Unified:
		p.unified(c)
	case Text:
		p.print(bold, fmt.Sprintf("%s: %s", c.Owner, title(r, c)))
		p.byPath(c, "  %s", "    ")
	case GitHub:
		p.print(bold, fmt.Sprintf("# %s: %s", c.Owner, title(r, c)))
		p.byPath(c, "@@ %s @@", "")
	default: // the comment names the owner above
		p.print(bold, "# "+title(r, c))
		p.byPath(c, "@@ %s @@", "")
	}
	return p.out.String()
}

func (p *printer) unified(c diff.Change) {
	owner := c.Owner
	if !c.PreviousOwner.IsZero() {
		owner = c.PreviousOwner
	}
	p.print(bold, "# "+title(p.review, c))
	p.print(bold, fmt.Sprintf("--- %s: %s %s: %s", owner.Kind, owner.NamespacedName(), c.Object.Kind, c.Object.NamespacedName()))
	p.print(bold, fmt.Sprintf("+++ %s: %s %s: %s", c.Owner.Kind, c.Owner.NamespacedName(), c.Object.Kind, c.Object.NamespacedName()))
	for _, hunk := range objectHunks(c, p.Context) {
		p.print(cyan, hunkHeader(hunk))
		p.lines(hunk, "", "")
	}
}

func (p *printer) byPath(c diff.Change, heading, indent string) {
	for _, e := range c.Edits {
		if path := e.Path; e.Type == diff.Reordered {
			p.print(cyan, fmt.Sprintf(heading, path+" (order)"))
		} else if path != "" {
			p.print(cyan, fmt.Sprintf(heading, path))
		}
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
	return fmt.Sprintf("%s# truncated: %s left out by --limit-bytes\n", kept, plural(strings.Count(text[len(kept):], "\n"), "line"))
}
