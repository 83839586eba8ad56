package reads

import (
	"slices"
	"strconv"
	"strings"

	"flate/internal/diag/suggest"
	"flate/internal/manifest"
)

// An Unread is a key among a release's values that no template reads. Nothing below it is listed.
type Unread struct {
	// Path leads to the key. A position in a list is a step such as "[0]".
	Path []string
	// Meant is the path of what the chart reads and the user may have meant, or nil.
	Meant []string
}

// Name returns a path as helm --set takes it.
func Name(path []string) string {
	var name strings.Builder
	for i, step := range path {
		if i > 0 && !strings.HasPrefix(step, "[") {
			name.WriteByte('.')
		}
		name.WriteString(strings.ReplaceAll(step, ".", `\.`))
	}
	return name.String()
}

// A matcher lays values beside what is read.
type matcher struct {
	*Reads
	values map[string]any
	// standIns holds the results of the method of that name.
	standIns map[*place][]*place
	found    []Unread
}

// Unread returns the keys of values that are not read, sorted. It passes over those that set nothing, such
// as a null, and all in a map that says "enabled: false".
func (r *Reads) Unread(values map[string]any) []Unread {
	m := &matcher{Reads: r, values: values, standIns: map[*place][]*place{}}
	m.visit(values, nil, m.withCopies([]*place{r.root}))
	return m.found
}

// visit looks at a part of the values. places are all that stand for it.
func (m *matcher) visit(value any, path []string, places []*place) {
	looksInside := func(p *place) bool { return len(p.children) > 0 || p.isChart }
	if slices.ContainsFunc(places, isWhole) || !slices.ContainsFunc(places, looksInside) {
		return // a map that is only tested may still decide a branch
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			m.visit(item, slices.Concat(path, []string{"[" + strconv.Itoa(i) + "]"}), m.below(places, strconv.Itoa(i)))
		}
	case map[string]any:
		if len(path) > 0 && value["enabled"] == false && len(m.below(places, "enabled")) > 0 {
			return
		}
		for _, key := range sortedKeys(value) {
			inner, below := slices.Concat(path, []string{key}), m.below(places, key)
			if len(below) > 0 {
				m.visit(value[key], inner, below)
				continue
			}
			// An empty list is of use only to replace a default, which a misspelt key fails to do.
			meant := m.meant(inner, places)
			if setsSomething(value[key], meant != nil) {
				m.found = append(m.found, Unread{inner, meant})
			}
		}
	}
}

func isWhole(p *place) bool { return p.whole }

func setsSomething(value any, emptyListCounts bool) bool {
	switch value := value.(type) {
	case map[string]any:
		return slices.ContainsFunc(sortedKeys(value), func(key string) bool {
			return setsSomething(value[key], emptyListCounts)
		})
	case []any:
		return emptyListCounts || len(value) > 0
	}
	return value != nil
}

// below returns the places that stand for a key of what places stand for.
func (m *matcher) below(places []*place, key string) []*place {
	var found []*place
	for _, p := range places {
		found = join(found, stepFrom(p, key))
		if key == "global" && p.isChart {
			found = join(found, m.globals(p))
		}
	}
	return m.withCopies(found)
}

// globals returns the places to which Helm hands down the global values of a chart.
func (m *matcher) globals(chart *place) (found []*place) {
	for _, sub := range m.charts {
		if sub.parent == chart {
			for _, p := range m.standInsOf(sub) {
				found = join(found, stepFrom(p, "global"))
			}
			found = join(found, m.globals(sub))
		}
	}
	return found
}

func stepFrom(p *place, key string) (found []*place) {
	if p.whole {
		return []*place{p}
	}
	for _, name := range join([]string{key}, []string{wildcard}) {
		if child := p.children[name]; child != nil {
			found = append(found, child)
		}
	}
	return found
}

func (m *matcher) withCopies(places []*place) []*place {
	for i := 0; i < len(places); i++ {
		for _, target := range places[i].copies {
			places = join(places, m.standInsOf(target))
		}
	}
	return places
}

// standInsOf returns the places whose readers read p.
func (m *matcher) standInsOf(p *place) []*place {
	if known := m.standIns[p]; known != nil {
		return known
	}
	found := []*place{p}
	m.standIns[p] = found // for a place that is copied into itself
	if p.parent != nil {
		for _, parent := range m.standInsOf(p.parent) {
			found = join(found, stepFrom(parent, p.key))
			if p.key == wildcard {
				for _, key := range sortedKeys(parent.children) {
					found = join(found, []*place{parent.children[key]})
				}
			}
		}
	}
	m.standIns[p] = m.withCopies(found)
	return m.standIns[p]
}

// meant returns a key that is read beside the unread one and is spelt nearly alike,
// or else the same key one level above or below.
func (m *matcher) meant(path []string, places []*place) []string {
	above, key := path[:len(path)-1], path[len(path)-1]
	var siblings []string
	for _, p := range places {
		siblings = join(siblings, sortedKeys(p.children))
	}
	given := manifest.Field[map[string]any](m.values, above...)
	unset := slices.DeleteFunc(slices.Clone(siblings), func(name string) bool { return given[name] != nil })
	for _, names := range [][]string{unset, siblings} {
		if near := suggest.Nearest(key, names); near != "" {
			return slices.Concat(above, []string{near})
		}
	}
	var elsewhere [][]string
	for _, sibling := range siblings {
		hasKey := func(p *place) bool { return p.children[key] != nil }
		if sibling != wildcard && slices.ContainsFunc(m.below(places, sibling), hasKey) {
			elsewhere = append(elsewhere, slices.Concat(above, []string{sibling, key}))
		}
	}
	// Of several, the one that the user has written is likeliest.
	if i := slices.IndexFunc(elsewhere, func(p []string) bool { return given[p[len(above)]] != nil }); i >= 0 {
		return elsewhere[i]
	}
	isBelowKey := func(p *place) bool { return p.parent != nil && p.key != wildcard && p.parent.children[key] != nil }
	if slices.ContainsFunc(places, isBelowKey) {
		elsewhere = append(elsewhere, slices.Concat(above[:max(len(above)-1, 0)], []string{key}))
	}
	if len(elsewhere) == 1 && !slices.Equal(elsewhere[0], path) {
		return elsewhere[0]
	}
	return nil
}
