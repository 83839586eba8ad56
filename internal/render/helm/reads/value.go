package reads

import (
	"slices"
	"strconv"
	"strings"
)

// A place is a path in the values that some template follows.
type place struct {
	parent *place
	// key is wildcard for the place that stands for every key and item of its parent.
	key      string
	children map[string]*place
	// whole tells that all below it is used, as by toYaml.
	whole bool
	// isChart marks the .Values of a chart or subchart.
	isChart bool
	// copies holds the places that it is merged or set into, whose readers read it too.
	copies []*place
}

func (p *place) child(key string) *place {
	if p.children[key] == nil {
		if p.children == nil {
			p.children = map[string]*place{}
		}
		p.children[key] = &place{parent: p, key: key}
	}
	return p.children[key]
}

// A table is a dict or a list that a template has made. The items of a list lie under their
// positions, or under wildcard where those are not known.
type table struct {
	entries map[string]value
	// bases holds what has been copied or merged into it.
	bases value
	// isScope marks the top-level object of a chart.
	isScope bool
}

// A value is all that an expression may give, whichever branches were taken. Its slices are never changed.
type value struct {
	places []*place
	tables []*table
	// texts holds strings, with wildcard for the parts that are not known.
	texts []string
	// encoded is what the value is the YAML or JSON of. That counts as used only if the text is.
	encoded *value
}

// wildcard stands for any text.
const wildcard = "\x00"

// mostTexts is the number of strings beyond which a value may be any.
const mostTexts = 64

var anyText = value{texts: []string{wildcard}}

func textOf(text string) value { return value{texts: []string{text}} }

func newTable(bases ...value) value {
	return value{tables: []*table{{entries: map[string]value{}, bases: either(bases...).structure()}}}
}

func listOf(item value) value {
	list := newTable()
	list.tables[0].entries[wildcard] = item
	return list
}

func (v value) structure() value { return value{places: v.places, tables: v.tables} }

func (v value) size() int { return len(v.places) + len(v.tables) }

// asTexts returns the strings that the value may be.
func (v value) asTexts() []string {
	if len(v.texts) == 0 || v.size() > 0 || v.encoded != nil {
		return join(v.texts, anyText.texts)
	}
	return v.texts
}

// asKeys is asTexts with wildcard for each string that is not wholly known.
func (v value) asKeys() (keys []string) {
	for _, text := range v.asTexts() {
		if strings.Contains(text, wildcard) {
			text = wildcard
		}
		keys = join(keys, []string{text})
	}
	return keys
}

func either(values ...value) (sum value) {
	for _, v := range values {
		sum.places, sum.tables = join(sum.places, v.places), join(sum.tables, v.tables)
		sum.texts = join(sum.texts, v.texts)
		if len(sum.texts) > mostTexts {
			sum.texts = anyText.texts
		}
		switch {
		case sum.encoded == nil:
			sum.encoded = v.encoded
		case v.encoded != nil && v.encoded != sum.encoded:
			sum.encoded = new(either(*sum.encoded, *v.encoded))
		}
	}
	return sum
}

// join returns the union of two sets, and changes neither.
func join[T comparable](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	own := a
	a = slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(own, item) {
			a = append(a, item)
		}
	}
	return a
}

// flatten returns the places and tables of v, with all that has been merged into those.
func (v value) flatten() value {
	v = v.structure()
	for i := 0; i < len(v.tables); i++ {
		v = either(v, v.tables[i].bases)
	}
	return v
}

// field returns what lies under a key, or with wildcard under any.
func (v value) field(key string) value {
	v = v.flatten()
	var found value
	for _, p := range v.places {
		found.places = append(found.places, p.child(key))
	}
	for _, t := range v.tables {
		if key != wildcard {
			found = either(found, t.entries[key], t.entries[wildcard])
			continue
		}
		for _, name := range sortedKeys(t.entries) {
			found = either(found, t.entries[name])
		}
	}
	if found.size()+len(found.texts) == 0 && found.encoded == nil {
		return anyText
	}
	return found
}

// at returns what lies under a key that an expression gives.
func (v value) at(key value) (found value) {
	for _, name := range key.asKeys() {
		found = either(found, v.field(name))
	}
	return found
}

// keys returns the keys that the value may have.
func (v value) keys() (found value) {
	v = v.flatten()
	for _, t := range v.tables {
		found = either(found, value{texts: sortedKeys(t.entries)})
	}
	for _, p := range v.places {
		p.child(wildcard)
		found = either(found, anyText)
	}
	return found
}

// use marks all of v as read. It passes over the tables for which skip, which may be nil, is true.
func (v value) use(skip func(*table) bool) {
	var seen map[*table]bool
	var visit func(v value)
	visit = func(v value) {
		for _, p := range v.places {
			p.whole = true
		}
		if v.encoded != nil {
			visit(*v.encoded)
		}
		for _, t := range v.tables {
			if seen[t] || skip != nil && skip(t) {
				continue
			}
			if seen == nil {
				seen = map[*table]bool{}
			}
			seen[t] = true
			visit(t.bases)
			for _, entry := range t.entries {
				visit(entry)
			}
		}
	}
	visit(v)
}

// useAsText is [value.use] for a consumer of strings. A chart that also looks into the
// place expects either a string or a map there, and does not mean to print the map.
func (v value) useAsText() { value{encoded: v.encoded}.use(nil) }

// items returns those of a list whose positions are all known, or nil.
func (v value) items() (items []value) {
	if len(v.places) > 0 || len(v.tables) != 1 || v.tables[0].bases.size() > 0 {
		return nil
	}
	entries := v.tables[0].entries
	for i := range len(entries) {
		item, found := entries[strconv.Itoa(i)]
		if !found {
			return nil
		}
		items = append(items, item)
	}
	return items
}
