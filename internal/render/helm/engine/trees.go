package engine

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template/parse"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"

	"flate/internal/cache/once"
	"flate/internal/render/templatelimit"
)

// inlineName is Helm's name for the set of templates and for the text of a tpl.
const inlineName = "gotpl"

// Trees keeps parsed templates for the releases of one chart. It is safe for
// concurrent use, and the zero value is ready.
type Trees struct {
	entries once.Map[source, *entry]
	names   once.Map[string, map[string]any]
}

// A source is a file of the chart, or else the text of a tpl.
type source struct {
	name        string
	file        *common.File
	text        string
	helmVersion string
	// followed asks for the calls of a [follower].
	followed bool
}

// An entry is measured first, and parsed once a render has admitted it.
type entry struct {
	size  templatelimit.Size
	parse func() (*parsed, error)
}

// parsed is one text's templates: itself and those it defines. Running a
// template never changes its tree.
type parsed struct {
	trees     map[string]*parse.Tree
	listsAPIs bool // .APIVersions is used other than through Has
}

func (t *Trees) parse(s source, meter *templatelimit.Meter) (*parsed, error) {
	e := t.entries.Get(s, func() *entry { return s.entry(t.funcNames(s.helmVersion)) })
	if err := meter.Admit(e.size); err != nil {
		return nil, &Error{File: s.name, Message: err.Error(), cause: err}
	}
	return e.parse()
}

func (s source) entry(funcs map[string]any) *entry {
	if s.file != nil {
		s.text = string(s.file.Data)
	}
	return &entry{
		size:  templatelimit.SizeOf(s.text, "{{", "}}"),
		parse: sync.OnceValues(func() (*parsed, error) { return parseText(s, funcs) }),
	}
}

// laterFuncs holds the functions that Helm 3 lacks, by the version that brought them.
var laterFuncs = map[string][]string{
	"v4.0": {"mustToYaml", "mustToToml"},
	"v4.3": slices.Collect(maps.Keys(durationFuncs())),
}

// funcNames returns every function that a template may call under a version of Helm.
func (t *Trees) funcNames(helmVersion string) map[string]any {
	return t.names.Get(helmVersion, func() map[string]any {
		names := map[string]any(maps.Clone(pureFuncs()))
		maps.Copy(names, new(seededRandom).funcs())
		for name := range strings.FieldsSeq("lookup and or not call index len eq ne lt le gt ge") {
			names[name] = true
		}
		maps.DeleteFunc(names, func(name string, _ any) bool { return templatelimit.Planted(name) })
		for since, later := range laterFuncs {
			if isBefore(helmVersion, since) {
				maps.DeleteFunc(names, func(name string, _ any) bool { return slices.Contains(later, name) })
			}
		}
		return names
	})
}

func isBefore(version, other string) bool {
	return semver.MustParse(version).LessThan(semver.MustParse(other))
}

func parseText(s source, known map[string]any) (*parsed, error) {
	name := s.name
	trees, err := parse.Parse(name, s.text, "", "", known)
	if err != nil {
		return nil, parseError(err, name)
	}
	result := &parsed{trees: trees}
	noteAPIs := func(fields []string) { result.listsAPIs = result.listsAPIs || fields[len(fields)-1] == "APIVersions" }
	for _, tree := range trees {
		if s.followed {
			plant(tree)
		}
		if err := templatelimit.Instrument(tree, pureFuncs(), noteAPIs); err != nil {
			return nil, &Error{File: name, Message: err.Error(), cause: err}
		}
	}
	return result, nil
}
