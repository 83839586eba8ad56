package chart

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"go.yaml.in/yaml/v3"

	"flate/internal/files/artifact"
	"flate/internal/manifest"
)

// A Manual is what a chart says about its values: in values.yaml, the comments of that, its schema and its subcharts.
// A path in it has keys, and "[N]" for an item of a list.
type Manual struct {
	// Name has the chart's name and version.
	Name string

	defaults map[string]any
	// comments holds the descriptions by path, joined by dots.
	comments  map[string]string
	schema    any
	subcharts map[string]*Manual
}

// An Entry is what a manual says about one key.
type Entry struct {
	Key, Type, Description string
	Default                any
	HasDefault             bool
	// Choices holds the values that it may have, if those are few.
	Choices []string
}

// Manual returns that of the chart in an artifact.
func (l *Library) Manual(a *artifact.Artifact) (*Manual, error) {
	c, err := l.Load(a)
	if err != nil {
		return nil, err
	}
	return l.manuals.Get(c, c.manual), nil
}

func (c *Chart) manual() *Manual {
	m := &Manual{
		Name: c.own.Name() + " " + c.own.Metadata.Version, defaults: c.own.Values,
		comments: commentsOf(c.files[ValuesFile]), subcharts: map[string]*Manual{},
	}
	_ = json.Unmarshal(c.files[SchemaFile], &m.schema) // a release reports a broken one
	for _, sub := range c.subcharts {
		if sub.own.Metadata.Type == "library" {
			continue
		}
		manual, aliased := sub.manual(), false
		for _, d := range c.own.Metadata.Dependencies {
			if d != nil && d.Name == sub.own.Name() {
				m.subcharts[cmp.Or(d.Alias, d.Name)], aliased = manual, true
			}
		}
		if !aliased {
			m.subcharts[sub.own.Name()] = manual
		}
	}
	return m
}

var (
	// param matches the comments of Bitnami's generator, which name their keys.
	param = regexp.MustCompile(`(?m)^\s*#+ @param (\S+) +(.*)$`)
	// commentMark also matches the dashes of helm-docs.
	commentMark = regexp.MustCompile(`(?m)^\s*#+ ?(-- )?`)
)

func commentsOf(values []byte) map[string]string {
	comments := map[string]string{}
	var visit func(prefix string, mapping *yaml.Node)
	visit = func(prefix string, mapping *yaml.Node) {
		for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
			key, value := mapping.Content[i], mapping.Content[i+1]
			paragraphs := strings.Split(key.HeadComment, "\n\n")
			text := cmp.Or(paragraphs[len(paragraphs)-1], value.LineComment, key.LineComment)
			comments[prefix+key.Value] = strings.TrimSpace(commentMark.ReplaceAllString(param.ReplaceAllString(text, ""), ""))
			visit(prefix+key.Value+".", value)
		}
	}
	var document yaml.Node
	if yaml.Unmarshal(values, &document) == nil && len(document.Content) > 0 {
		visit("", document.Content[0])
	}
	for _, match := range param.FindAllSubmatch(values, -1) {
		comments[string(match[1])] = strings.TrimSpace(string(match[2]))
	}
	return comments
}

// Entry returns what the chart says of the value at a path, and whether it says anything.
func (m *Manual) Entry(path []string) (Entry, bool) {
	last := len(path) - 1
	e := Entry{Key: path[last], Description: m.comments[strings.Join(path, ".")]}
	e.Default, e.HasDefault = manifest.Field[map[string]any](m.defaults, path[:last]...)[e.Key]
	schemas := m.schemasAt(path)
	for _, schema := range schemas {
		e.Description = cmp.Or(e.Description, manifest.Field[string](schema, "description"))
		e.Type = cmp.Or(e.Type, manifest.Field[string](schema, "type"))
		if value, stated := schema["default"]; stated && !e.HasDefault {
			e.Default, e.HasDefault = value, true
		}
		for _, choice := range manifest.Field[[]any](schema, "enum") {
			e.Choices = append(e.Choices, manifest.ScalarText(choice))
		}
	}
	found := e.HasDefault || len(schemas) > 0
	if sub := m.subcharts[path[0]]; sub != nil && last == 0 {
		e.Description, found = cmp.Or(e.Description, "The values of the subchart "+sub.Name), true
	} else if sub != nil {
		inner, known := sub.Entry(path[1:])
		e.Description, e.Type = cmp.Or(e.Description, inner.Description), cmp.Or(e.Type, inner.Type)
		if !e.HasDefault {
			e.Default, e.HasDefault = inner.Default, inner.HasDefault
		}
		e.Choices, found = append(e.Choices, inner.Choices...), found || known
	}
	if _, isSwitch := e.Default.(bool); isSwitch || e.Type == "boolean" {
		e.Choices = []string{"true", "false"}
	}
	slices.Sort(e.Choices)
	e.Choices = slices.Compact(e.Choices)
	return e, found
}

// Entries returns those of the keys that the map at a path may have, sorted.
func (m *Manual) Entries(path []string) (entries []Entry) {
	keys := m.keys(path)
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		entry, _ := m.Entry(append(slices.Clip(path), key))
		entries = append(entries, entry)
	}
	return entries
}

func (m *Manual) keys(path []string) []string {
	keys := slices.Collect(maps.Keys(manifest.Field[map[string]any](m.defaults, path...)))
	for _, schema := range m.schemasAt(path) {
		keys = slices.AppendSeq(keys, maps.Keys(manifest.Field[map[string]any](schema, "properties")))
	}
	if len(path) == 0 {
		return slices.AppendSeq(keys, maps.Keys(m.subcharts))
	}
	if sub := m.subcharts[path[0]]; sub != nil {
		keys = append(keys, sub.keys(path[1:])...)
	}
	return keys
}

// schemasAt returns the parts of the schema that speak of the value at a path.
func (m *Manual) schemasAt(path []string) []map[string]any {
	schemas := m.alternatives([]any{m.schema})
	for _, step := range path {
		var next []any
		for _, schema := range schemas {
			switch own := manifest.Field[any](schema, "properties", step); {
			case strings.HasPrefix(step, "["):
				next = append(next, schema["items"])
			case own != nil:
				next = append(next, own)
			default:
				next = append(next, schema["additionalProperties"])
				patterns := manifest.Field[map[string]any](schema, "patternProperties")
				for _, pattern := range slices.Sorted(maps.Keys(patterns)) {
					if matched, _ := regexp.MatchString(pattern, step); matched { // one that Go cannot read matches nothing
						next = append(next, patterns[pattern])
					}
				}
			}
		}
		schemas = m.alternatives(next)
	}
	return schemas
}

// alternatives returns some schemas with all that they refer to or are made of. It follows only references within
// the file.
func (m *Manual) alternatives(todo []any) (found []map[string]any) {
	followed := map[string]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		schema, ok := todo[0].(map[string]any)
		if !ok {
			continue
		}
		found = append(found, schema)
		if ref, local := strings.CutPrefix(manifest.Field[string](schema, "$ref"), "#"); local && !followed[ref] {
			pointer, _ := jsonpointer.New(ref) // one that is malformed leads to the root
			target, _, _ := pointer.Get(m.schema)
			followed[ref], todo = true, append(todo, target)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			todo = append(todo, manifest.Field[[]any](schema, keyword)...)
		}
		todo = append(todo, schema["then"], schema["else"])
	}
	return found
}
