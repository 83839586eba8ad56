package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"flate/internal/manifest"
)

// crdEdits gives the change of a CRD as its versions and their fields. Descriptions are only counted. A side may be nil.
func crdEdits(before, after map[string]any) []Edit {
	was, had := splitSchemas(before)
	is, has := splitSchemas(after)
	switch {
	case before == nil:
		return []Edit{{Type: Added, To: is}}
	case after == nil:
		return []Edit{{Type: Removed, From: was}}
	}
	// The size of a schema is said only for a version that comes or goes.
	for _, version := range slices.Concat(versionsOf(was), versionsOf(is)) {
		if name := manifest.Field[string](version, "name"); had[name] != nil && has[name] != nil {
			delete(manifest.Field[map[string]any](version), "schema")
		}
	}
	found := edits(was, is)
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if had[name] != nil {
			found = append(found, fieldEdits("spec.versions."+name+".schema", had[name], has[name])...)
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found
}

func versionsOf(crd map[string]any) []any { return manifest.Field[[]any](crd, "spec", "versions") }

// splitSchemas returns a copy of a CRD with the size of each schema in its place, and the fields by version.
func splitSchemas(crd map[string]any) (map[string]any, map[string]fields) {
	spec := maps.Clone(manifest.Field[map[string]any](crd, "spec"))
	if versionsOf(crd) == nil {
		return crd, nil
	}
	schemas := map[string]fields{}
	var versions []any
	for _, item := range versionsOf(crd) {
		if schema := manifest.Field[map[string]any](item, "schema", "openAPIV3Schema"); schema != nil {
			version, all := maps.Clone(manifest.Field[map[string]any](item)), fields{}
			all.add("", schema, false)
			schemas[manifest.Field[string](version, "name")] = all
			version["schema"] = english.Plural(len(all)-1, "field", "")
			item = version
		}
		versions = append(versions, item)
	}
	rest := maps.Clone(crd)
	spec["versions"], rest["spec"] = versions, spec
	return rest, schemas
}

// fields holds those of a schema by path. The items of a list are "[]", and the values of a map "*".
type fields map[string]field

type field struct {
	// rules holds all that the schema demands of the field, by keyword.
	rules       map[string]string
	description string
	parent      string
}

func (f fields) add(path string, schema map[string]any, required bool) {
	own := field{rules: map[string]string{}, description: manifest.Field[string](schema, "description")}
	if required {
		own.rules["required"] = "true"
	}
	children := map[string]map[string]any{}
	for keyword, value := range schema {
		inner, isSchema := value.(map[string]any)
		switch {
		case keyword == "description":
		case keyword == "items" && isSchema:
			children["[]"] = inner
		case keyword == "additionalProperties" && isSchema:
			children[".*"] = inner
		case keyword == "properties":
			for name := range inner {
				children["."+name] = manifest.Field[map[string]any](inner, name)
			}
		case keyword == "required" && schema["properties"] != nil:
		default:
			text, _ := manifest.AppendJSON(nil, value) // it has been JSON
			own.rules[keyword] = string(text)
		}
	}
	f[path] = own
	for step, child := range children {
		f.add(path+step, child, slices.Contains(manifest.Field[[]any](schema, "required"), any(step[1:])))
		added := f[path+step]
		added.parent = path
		f[path+step] = added
	}
}

// describe gives the rules of a field that another lacks, the type first.
func (f field) describe(other field) string {
	var rules []string
	for _, keyword := range slices.Sorted(maps.Keys(f.rules)) {
		switch value := f.rules[keyword]; {
		case value == other.rules[keyword]:
		case keyword == "type":
			rules = slices.Insert(rules, 0, strings.Trim(value, `"`))
		case value == "true":
			rules = append(rules, keyword)
		default:
			rules = append(rules, keyword+"="+value)
		}
	}
	return strings.Join(rules, ", ")
}

// fieldEdits returns an edit at path for each field that comes, goes or changes. What lies in one that comes or goes
// is counted.
func fieldEdits(path string, before, after fields) (found []Edit) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	shared := func(name string) bool { return before[name].rules != nil && after[name].rules != nil }
	inside := map[string]int{}
	for name, f := range all {
		for !shared(name) && !shared(f.parent) {
			name, f = f.parent, all[f.parent]
		}
		inside[name]++
	}
	reworded := 0
	for _, name := range slices.Sorted(maps.Keys(inside)) {
		was, is := before[name], after[name]
		line := func(rules string) map[string]any {
			if n := inside[name] - 1; n > 0 {
				rules += ", with " + english.Plural(n, "field", "")
			}
			return map[string]any{cmp.Or(strings.TrimPrefix(name, "."), "."): cmp.Or(rules, "no such rule")}
		}
		switch {
		case was.rules == nil:
			found = append(found, Edit{Path: path, Type: Added, To: line(is.describe(was))})
		case is.rules == nil:
			found = append(found, Edit{Path: path, Type: Removed, From: line(was.describe(is))})
		case !maps.Equal(was.rules, is.rules):
			found = append(found, Edit{Path: path, Type: Changed, From: line(was.describe(is)), To: line(is.describe(was))})
		}
		if shared(name) && was.description != is.description {
			reworded++
		}
	}
	if reworded > 0 {
		found = append(found, Edit{Path: path, Type: Added, To: "new wording of " + english.Plural(reworded, "description", "")})
	}
	return found
}
