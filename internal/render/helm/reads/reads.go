// Package reads finds the values that a chart never reads. Call [Of], and then [Reads.Unread].
//
// It runs no template. It follows each through all of its branches, so what a feature that is switched
// off would read counts as read. What it cannot follow counts as read too: it may miss an unread value,
// and should never report one that has an effect.
package reads

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"
	"time"

	"flate/internal/render/helm/engine"
)

// Reads holds the paths that the templates of a chart and its subcharts follow. Nothing changes it.
type Reads struct {
	root *place
	// charts holds the place of each chart's own values.
	charts []*place
}

// A page is a template that prints a manifest or the notes.
type page struct {
	name  string
	scope value
}

// An analysis gathers the parts of one chart.
type analysis struct {
	walk
	Reads
	parser *engine.Parser
	pages  []page
	failed bool
}

// Of follows the templates of a chart. texts are the strings among its values that hold templates
// of their own. A chart that is broken or too intricate reads everything.
func Of(chart *engine.Chart, texts []string, parser *engine.Parser) *Reads {
	a := &analysis{parser: parser, Reads: Reads{root: &place{}}}
	a.templates, a.open, a.called = map[string]*parse.Tree{}, map[*parse.Tree]int{}, map[scopedCall]value{}
	a.inline, a.deadline = slices.Clone(texts), time.Now().Add(mostTime)
	a.collect(chart, chart.Name, a.root)
	slices.SortFunc(a.pages, func(x, y page) int { return engine.ComparePaths(x.name, y.name) })
	for _, p := range a.pages {
		a.include(textOf(p.name), p.scope).use(nil)
	}
	for i := 0; i < len(a.inline) && a.inlineData.size() > 0; i++ {
		trees := parser.Text(a.inline[i]) // one that fails is meant for another program
		for _, name := range sortedKeys(trees) {
			a.call(trees[name], a.inlineData).use(nil)
		}
	}
	a.root.whole = a.root.whole || a.failed || a.exhausted()
	return &Reads{a.root, a.charts}
}

// collect parses a chart and its subcharts, and returns its scope.
func (a *analysis) collect(chart *engine.Chart, dir string, values *place) value {
	a.charts, values.isChart = append(a.charts, values), true
	scope, subcharts := newTable(), newTable()
	for _, sub := range chart.Subcharts {
		a.set(subcharts, textOf(sub.Name), a.collect(sub, dir+"/charts/"+sub.Name, values.child(sub.Name)))
	}
	top := scope.tables[0]
	top.isScope = true
	top.entries = map[string]value{
		"Values":    {places: []*place{values}},
		"Subcharts": subcharts,
		"Chart":     a.apply("dict", []value{textOf("Name"), textOf(chart.Name)}),
		"Template":  a.apply("dict", []value{textOf("BasePath"), textOf(dir + "/templates")}),
	}
	// As in a render, the definitions of a parent and of an earlier file have the last word.
	files := slices.Clone(chart.Templates)
	slices.SortFunc(files, func(x, y *engine.File) int { return engine.ComparePaths(x.Name, y.Name) })
	for _, file := range files {
		name, isPartial := path.Join(dir, file.Name), strings.HasPrefix(path.Base(file.Name), "_")
		if chart.Library && !isPartial {
			continue
		}
		trees := a.parser.File(name, file)
		a.failed = a.failed || trees == nil
		for defined, tree := range trees {
			a.define(defined, tree)
		}
		if !isPartial {
			a.pages = append(a.pages, page{name, scope})
		}
	}
	for _, file := range chart.Files {
		isDocument := slices.Contains([]string{".md", ".gotmpl"}, path.Ext(file.Name)) && path.Dir(file.Name) == "."
		if !isDocument && (bytes.Contains(file.Data, []byte(".Values")) || bytes.Contains(file.Data, []byte(`include "`))) {
			a.offer(string(file.Data))
		}
	}
	return scope
}

func (a *analysis) define(name string, tree *parse.Tree) {
	if a.templates[name] == nil || !parse.IsEmptyTree(tree.Root) {
		a.templates[name] = tree
	}
}

// Templates returns, sorted, the strings among values that may be templates for tpl.
func Templates(values any) []string {
	found := map[string]bool{}
	var visit func(v any)
	visit = func(v any) {
		switch v := v.(type) {
		case string:
			if strings.Contains(v, "{{") {
				found[v] = true
			}
		case []any:
			for _, item := range v {
				visit(item)
			}
		case map[string]any:
			for key, item := range v {
				visit(key)
				visit(item)
			}
		}
	}
	visit(values)
	return slices.SortedFunc(maps.Keys(found), cmp.Compare)
}
