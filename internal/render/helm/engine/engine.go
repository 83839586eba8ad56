// Package engine runs a chart's templates as Helm's engine does, and is tested
// against it. It differs in what a simulator needs: parse trees are shared
// between releases, random and time functions are seeded, the cluster is an
// interface, and a template cannot run or grow without limit.
//
// Call [Render].
package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"

	"flate/internal/manifest/placeholder"
	"flate/internal/render/templatelimit"
	"flate/internal/trouble"
)

// maxSelfIncludes is Helm's limit on how deep a template includes itself.
const maxSelfIncludes = 1000

// The limits on the manifests of one release. Helm cannot store one whose gzipped record passes 1 MiB.
const (
	maxOutputSize  = 32 << 20
	maxOutputNodes = 500_000
)

var errOutput = trouble.Errorf("%w: the manifests have more than %d MiB or %d YAML nodes",
	templatelimit.ErrLimit, maxOutputSize>>20, maxOutputNodes)

// A Chart is a chart as one release sees it: under its alias, and with only
// the enabled subcharts.
type Chart struct {
	Name      string
	Metadata  any // what templates see as .Chart
	Library   bool
	Templates []*common.File
	Files     []*common.File
	Subcharts []*Chart
}

// A Cluster answers what templates ask of the API server.
type Cluster interface {
	// Has reports whether "group/version" or "group/version/Kind" is served.
	Has(api string) bool
	// APIVersions lists all that Has is true of.
	APIVersions() []string
	// Lookup is Helm's lookup function. The caller may change the result.
	Lookup(apiVersion, kind, namespace, name string) (map[string]any, error)
}

// Input is all that a render depends on, besides the chart.
type Input struct {
	Release, Namespace string
	Upgrade            bool
	Revision           int
	Values             common.Values // coalesced; templates may change them
	KubeVersion        string        // as the server reports it: v1.34.3-eks-1
	HelmVersion        string        // v4.2
	DNS                bool          // getHostByName gives a placeholder instead of nothing
	Lenient            bool          // fail and required do nothing, and a template that fails prints nothing
	Cluster            Cluster
	Seed               Seed
	Trees              *Trees
	// OnlyCertain passes over the failures that an unknown value can have caused. What it prints is of no use.
	OnlyCertain bool
}

// Output is what the templates printed.
type Output struct {
	// Files holds the text of each template but the partials, by its path.
	Files map[string]string
	// Seeded tells that a random, time or key function ran.
	Seeded bool
}

// A page is a template file with the scope that it runs in.
type page struct {
	file     *common.File
	scope    common.Values
	basePath string
}

// A run is the state of one render.
type run struct {
	in           Input
	capabilities *capabilities
	pages        map[string]page
	meter        *templatelimit.Meter
	random       seededRandom
	unknowns     *follower      // nil unless only certain failures count
	included     map[string]int // how deep each named template is nested in itself
	notFound     string         // what the current manifest last looked up in vain
}

// Render runs every template of the chart. A template's failure is an [*Error].
func Render(ctx context.Context, chart *Chart, in Input) (out Output, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = trouble.Errorf("recovered from a panic in a template: %v", r)
		}
	}()
	r := &run{in: in, capabilities: newCapabilities(in), pages: map[string]page{}, included: map[string]int{}}
	r.random.seed = in.Seed
	r.meter = templatelimit.NewMeter(ctx)
	release := map[string]any{
		"Name": in.Release, "Namespace": in.Namespace, "Service": "Helm",
		"IsInstall": !in.Upgrade, "IsUpgrade": in.Upgrade, "Revision": max(in.Revision, 1),
	}
	r.collect(chart, chart.Name, in.Values, release)

	names := slices.SortedFunc(maps.Keys(r.pages), ComparePaths)
	set := template.New(inlineName).Funcs(r.meter.Funcs(pureFuncs())).Funcs(r.meter.Funcs(r.random.funcs())).
		Funcs(template.FuncMap{"lookup": r.lookup, "getHostByName": r.getHostByName})
	if in.Lenient {
		set.Funcs(lenientFuncs)
	}
	if in.OnlyCertain {
		r.unknowns = &follower{variables: map[string]bool{}}
		set.Funcs(r.unknowns.funcs())
	}
	r.bind(set)
	for _, name := range names {
		parsed, err := r.parse(source{name: name, file: r.pages[name].file})
		if err != nil {
			return Output{}, err
		}
		if err := r.define(set, parsed); err != nil {
			return Output{}, err
		}
	}

	out.Files = make(map[string]string, len(names))
	var size, nodes int
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		p := r.pages[name]
		p.scope["Template"] = common.Values{"Name": name, "BasePath": p.basePath}
		r.random.enter(name)
		r.notFound = ""
		text, err := r.meter.Execute(set.Lookup(name), p.scope)
		if errors.Is(err, templatelimit.ErrTimeLimit) { // the template may still be running
			return Output{}, &Error{File: name, Message: templatelimit.ErrTimeLimit.Error(), cause: err}
		}
		if err != nil && r.passesOver(err) {
			continue
		}
		if err != nil {
			failure := explain(err, name)
			failure.NotFound = r.notFound
			return Output{}, failure
		}
		size, nodes = size+len(text), nodes+templatelimit.Nodes(text)
		if size > maxOutputSize || nodes > maxOutputNodes {
			return Output{}, &Error{File: name, Message: errOutput.Error(), cause: errOutput}
		}
		out.Files[name] = dropNoValue(text)
	}
	out.Seeded = r.random.used
	return out, nil
}

// passesOver reports whether the render goes on after the failure of one manifest.
func (r *run) passesOver(err error) bool {
	if errors.Is(err, templatelimit.ErrLimit) {
		return false
	}
	if innermost(err).Deliberate || !r.unknowns.inDoubt() {
		return r.in.Lenient
	}
	r.unknowns.open = nil
	return true
}

// collect gathers the pages of a chart and its subcharts, and returns its scope.
func (r *run) collect(chart *Chart, dir string, values common.Values, release map[string]any) map[string]any {
	subcharts := map[string]any{}
	scope := map[string]any{
		"Chart": chart.Metadata, "Files": newFiles(chart.Files, r.in.HelmVersion), "Values": values,
		"Release": release, "Capabilities": r.capabilities, "Subcharts": subcharts,
	}
	for _, sub := range chart.Subcharts {
		subValues, err := values.Table(sub.Name)
		if err != nil {
			subValues = common.Values{}
		}
		subcharts[sub.Name] = r.collect(sub, dir+"/charts/"+sub.Name, subValues, release)
	}
	for _, file := range chart.Templates {
		if !chart.Library || strings.HasPrefix(path.Base(file.Name), "_") {
			r.pages[path.Join(dir, file.Name)] = page{file, scope, path.Join(dir, "templates")}
		}
	}
	return scope
}

func (r *run) parse(s source) (*parsed, error) {
	s.helmVersion, s.followed = r.in.HelmVersion, r.in.OnlyCertain
	return r.in.Trees.parse(s, r.meter)
}

func (r *run) define(set *template.Template, parsed *parsed) error {
	if parsed.listsAPIs {
		r.capabilities.list()
	}
	for name, tree := range parsed.trees {
		if _, err := set.AddParseTree(name, tree); err != nil {
			return err
		}
	}
	return nil
}

// bind gives a set of templates the two functions that refer back to it.
func (r *run) bind(set *template.Template) {
	set.Option("missingkey=zero").Funcs(template.FuncMap{
		"include": func(name string, data any) (string, error) {
			return r.unknowns.call(func() (string, error) { return r.include(set, name, data) })
		},
		"tpl": func(text string, data any) (string, error) {
			return r.unknowns.call(func() (string, error) { return r.tpl(set, text, data) })
		},
	})
}

func (r *run) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	found, err := r.in.Cluster.Lookup(apiVersion, kind, namespace, name)
	if items, isList := found["items"].([]any); err == nil && (len(found) == 0 || isList && len(items) == 0) {
		r.notFound = strings.TrimSpace(kind + " " + path.Join(namespace, name))
	}
	return found, err
}

// getHostByName never asks a name server.
func (r *run) getHostByName(host string) string {
	if !r.in.DNS {
		return ""
	}
	return placeholder.For("getHostByName", host)
}

func (r *run) include(set *template.Template, name string, data any) (string, error) {
	t := set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("template: no template %q associated with template %q", name, inlineName)
	}
	if r.included[name] > maxSelfIncludes {
		return "", fmt.Errorf("rendering template has a nested reference name: %s: unable to execute template", name)
	}
	r.included[name]++
	text, err := r.meter.Execute(t, data)
	r.included[name]--
	if err != nil {
		return "", innermost(err)
	}
	return text, nil
}

// tpl copies the set only for a text that defines templates of its own.
func (r *run) tpl(set *template.Template, text string, data any) (string, error) {
	if !strings.Contains(text, "{{") {
		return dropNoValue(text), nil
	}
	parsed, err := r.parse(source{name: inlineName, text: text})
	if errors.Is(err, templatelimit.ErrLimit) {
		return "", errors.Unwrap(err)
	} else if err != nil {
		return "", fmt.Errorf("cannot parse the text given to tpl: %s", innermost(err).Message)
	}
	if len(parsed.trees) > 1 {
		set, err = set.Clone()
		if err != nil {
			return "", err
		}
		r.bind(set)
		if err := r.define(set.New("tpl"), parsed); err != nil {
			return "", err
		}
	} else if parsed.listsAPIs {
		r.capabilities.list()
	}
	t := set.New(inlineName)
	t.Tree = parsed.trees[inlineName]
	text, err = r.meter.Execute(t, data)
	if err != nil {
		return "", innermost(err)
	}
	return dropNoValue(text), nil
}

// dropNoValue removes what text/template prints for a missing key.
func dropNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }
