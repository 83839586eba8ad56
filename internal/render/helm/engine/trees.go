package engine

import (
	"maps"
	"strings"
	"sync"
	"text/template/parse"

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
}

// A source is a file of the chart, or else the text of a tpl.
type source struct {
	name  string
	file  *common.File
	text  string
	helm3 bool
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
	e := t.entries.Get(s, s.entry)
	if err := meter.Admit(e.size); err != nil {
		return nil, &Error{File: s.name, Message: err.Error(), cause: err}
	}
	return e.parse()
}

func (s source) entry() *entry {
	if s.file != nil {
		s.text = string(s.file.Data)
	}
	return &entry{templatelimit.SizeOf(s.text, "{{", "}}"), sync.OnceValues(func() (*parsed, error) { return parseText(s) })}
}

// funcNames holds every function that a template may call.
var funcNames = sync.OnceValue(func() map[string]any {
	names := map[string]any(maps.Clone(pureFuncs()))
	maps.Copy(names, new(dice).funcs())
	for name := range strings.FieldsSeq("lookup and or not call index len eq ne lt le gt ge") {
		names[name] = true
	}
	return names
})

var helm3FuncNames = sync.OnceValue(func() map[string]any {
	names := maps.Clone(funcNames())
	delete(names, "mustToYaml")
	delete(names, "mustToToml")
	return names
})

func parseText(s source) (*parsed, error) {
	name, known := s.name, funcNames
	if s.helm3 {
		known = helm3FuncNames
	}
	trees, err := parse.Parse(name, s.text, "", "", known())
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
