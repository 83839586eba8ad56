package chart

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/render/helm/engine"
	"flate/internal/render/helm/reads"
)

// Unread returns the keys among a release's own values that neither the templates nor Helm read.
// A key is left out if it only repeats a default, or if it is for a subchart that is switched off.
func (c *Chart) Unread(ctx context.Context, s Settings, helmVersion string) ([]reads.Unread, error) {
	resolved, err := c.Resolve(s)
	if err != nil {
		return nil, err
	}
	f := family{aliases: map[string][]string{}}
	f.add(resolved, resolved.Tree, nil)
	find := func(own []string) []reads.Unread {
		key := strings.Join(slices.Concat([]string{helmVersion}, f.names, own), "\x00")
		found := c.reads.Get(key, func() *reads.Reads {
			parser := engine.NewParser(context.WithoutCancel(ctx), &c.Trees, helmVersion)
			return reads.Of(resolved.Tree, slices.Concat(reads.Templates(f.defaults()), own), parser)
		}).Unread(s.Values)
		return slices.DeleteFunc(found, func(u reads.Unread) bool { return f.accountsFor(u.Path, s.Values) })
	}
	// The templates among the release's values are followed only if need be, since no other release shares that work.
	found := find(nil)
	if own := reads.Templates(s.Values); len(found) > 0 && len(own) > 0 {
		found = find(own)
	}
	for i, u := range found {
		if alias := f.aliases[reads.Name(u.Path)]; alias != nil {
			found[i].Meant = alias
		}
	}
	return found, nil
}

// A family is what the charts of one release make of values, apart from their templates.
type family struct {
	// names holds the path of each enabled chart's values, and members those charts.
	names   []string
	members []member
	// used holds the paths that Helm reads, and those of the subcharts that are off.
	used [][]string
	off  []*Chart
	// aliases leads from where the values of a subchart would be to where they are.
	aliases map[string][]string
}

type member struct {
	*Chart
	path []string
}

func (f *family) add(r *Resolved, node *engine.Chart, at []string) {
	c := r.loaded[node]
	f.names, f.members = append(f.names, strings.Join(at, ".")), append(f.members, member{c, at})
	below := func(path ...string) []string { return slices.Concat(at, path) }
	for _, d := range c.Metadata().Dependencies {
		if d == nil {
			continue
		}
		name := d.Name
		if d.Alias != "" {
			name = d.Alias
			f.aliases[reads.Name(below(d.Name))] = below(name)
		}
		for condition := range strings.SplitSeq(d.Condition, ",") {
			f.used = append(f.used, below(strings.Split(strings.TrimSpace(condition), ".")...))
		}
		for _, tag := range d.Tags {
			f.used = append(f.used, []string{"tags", tag})
		}
		if !slices.ContainsFunc(node.Subcharts, func(sub *engine.Chart) bool { return sub.Name == name }) {
			f.used = append(f.used, below(name))
			isIt := func(sub *Chart) bool { return sub.own.Name() == d.Name }
			if i := slices.IndexFunc(c.subcharts, isIt); i >= 0 {
				f.off = append(f.off, c.subcharts[i])
			}
		}
	}
	for _, sub := range node.Subcharts {
		f.add(r, sub, below(sub.Name))
	}
}

func (f *family) defaults() (all []any) {
	for _, m := range f.members {
		all = append(all, m.own.Values)
	}
	return all
}

// accountsFor reports whether a path that no template reads is no mistake all the same.
func (f *family) accountsFor(path []string, values map[string]any) bool {
	overlaps := func(used []string) bool {
		n := min(len(used), len(path))
		return slices.Equal(used[:n], path[:n])
	}
	isDefault := func(m member) bool {
		if !overlaps(m.path) || len(path) <= len(m.path) {
			return false
		}
		given := manifest.Field[any](values, path...)
		return given != nil && repeats(given, manifest.Field[any](m.own.Values, path[len(m.path):]...))
	}
	mentions := func(c *Chart) bool { return c.mentions(path[len(path)-1]) }
	return slices.ContainsFunc(f.used, overlaps) || slices.ContainsFunc(f.members, isDefault) ||
		slices.Contains(path, "global") && slices.ContainsFunc(f.off, mentions)
}

// repeats reports whether laying a value over a default changes nothing.
func repeats(given, standard any) bool {
	entries, isMap := given.(map[string]any)
	if !isMap {
		return manifest.ScalarText(given) == manifest.ScalarText(standard)
	}
	for key, entry := range entries {
		if !repeats(entry, manifest.Field[any](standard, key)) {
			return false
		}
	}
	return true
}

// mentions reports whether a template of the chart or of its subcharts holds a word.
func (c *Chart) mentions(word string) bool {
	inFile := func(file *engine.File) bool { return bytes.Contains(file.Data, []byte(word)) }
	inSubchart := func(sub *Chart) bool { return sub.mentions(word) }
	return slices.ContainsFunc(c.own.Templates, inFile) || slices.ContainsFunc(c.subcharts, inSubchart)
}
