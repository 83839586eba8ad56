package review

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"flate/internal/analysis/diff"
	"flate/internal/diag/terminal"
)

var (
	//go:embed page/page.html
	pageTemplate string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

type page struct {
	Headline string
	Sections []section
	Owners   []pageOwner
	Policy   string
	Style    template.CSS
	Script   template.JS
}

type pageOwner struct {
	Name, Counts string
	Objects      []pageObject
}

type pageObject struct {
	Anchor, Name, Title string
	Type                diff.Type
	Hunks               [][]row
}

// Long reports whether the object starts closed, so that a large CRD neither buries the rest nor slows the page.
func (o pageObject) Long() bool { return len(slices.Concat(o.Hunks...)) > 300 }

// A row holds a line of each side. One that a side lacks has no Number.
type row struct {
	Before, After cell
	Same          bool
}

type cell struct {
	Number int
	// Edited is the part of the line that differs from the one beside it.
	Head, Edited, Tail string
}

func writeHTML(out io.Writer, j Job) error {
	r, o := j.Review, j.Options
	// The policy lets only the page's own style and script run, whatever else it may come to hold.
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	p := page{
		Headline: headline(r), Sections: summarize(r,
			math.MaxInt), Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		Policy: "default-src 'none'; style-src " + hash(pageStyle) + "; script-src " + hash(pageScript),
	}
	for i, g := range r.Owners {
		owner := pageOwner{Name: g.Owner.String(), Counts: g.String()}
		for n, c := range g.Changes {
			object := pageObject{
				Anchor: fmt.Sprintf("o%d-%d", i+1, n+1), Name: c.Object.String(),
				Title: title(r, block{Change: c}), Type: c.Type,
			}
			for _, hunk := range objectHunks(c, o.Context) {
				object.Hunks = append(object.Hunks, sideBySide(hunk))
			}
			owner.Objects = append(owner.Objects, object)
		}
		p.Owners = append(p.Owners, owner)
	}
	var text bytes.Buffer
	t, err := template.New("page").Funcs(template.FuncMap{"inert": inert}).Parse(pageTemplate)
	if err == nil {
		err = t.Execute(&text, p)
	}
	if err == nil {
		_, err = io.WriteString(out, strings.ReplaceAll(text.String(), oldCommand, "#&#35;["))
	}
	return err
}

// sideBySide puts the lines that come beside those that they replace.
func sideBySide(hunk []line) []row {
	var rows []row
	free := 0 // the first row whose right side can be filled
	for _, l := range hunk {
		text := terminal.Text(l.Text)
		switch {
		case l.Op == ' ':
			rows = append(rows, row{cell{Number: l.Before, Head: text}, cell{Number: l.After, Head: text}, true})
			free = len(rows)
		case l.Op == '-':
			rows = append(rows, row{Before: cell{Number: l.Before, Head: text}})
		case free < len(rows):
			rows[free].After = cell{Number: l.After, Head: text}
			rows[free].markEdit()
			free++
		default:
			rows = append(rows, row{After: cell{Number: l.After, Head: text}})
			free++
		}
	}
	return rows
}

func (r *row) markEdit() {
	a, b := []rune(r.Before.Head), []rune(r.After.Head)
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	split := func(c *cell, text []rune) {
		c.Head, c.Edited, c.Tail = string(text[:head]), string(text[head:len(text)-tail]), string(text[len(text)-tail:])
	}
	split(&r.Before, a)
	split(&r.After, b)
}
