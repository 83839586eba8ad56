package editor

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/kustomization"
	"flate/internal/manifest/placeholder"
)

// expansion matches the start of one, or an escaped dollar sign, which is none.
var expansion = regexp.MustCompile(`\$\$|\$\{(\w*)`)

// variableAt returns the span of the name in the expansion at a point. The name may yet be empty.
func (f File) variableAt(p Point) (Span, bool) {
	line := f.Line(p.Line)
	column := func(offset int) int { return utf8.RuneCountInString(line[:offset]) }
	for _, m := range expansion.FindAllStringSubmatchIndex(line, -1) {
		if m[2] >= 0 && column(m[0]) <= p.Column && p.Column <= column(m[1]) {
			return Span{p.Line, column(m[2]), column(m[3])}, true
		}
	}
	return Span{}, false
}

func (r reader) variable(name string) kustomization.Variable {
	return cmp.Or(r.detail.Provided[name], r.detail.Variables[name])
}

// describeVariable has a line for each value that a variable has in a file.
func (v *View) describeVariable(file, name string) (lines []string) {
	for _, r := range v.readers(file) {
		variable := r.variable(name)
		line := fmt.Sprintf("%q", variable.Value)
		switch {
		case variable.From.IsZero():
			line = "not set for " + r.unit.ID.String()
		case placeholder.In(variable.Value):
			line = "not known offline"
		}
		if !variable.From.IsZero() {
			line += ", from " + variable.From.String() + where(v.finder(r.cluster).Variable(name, variable))
		}
		lines = append(lines, v.inCluster(r.cluster.Name)+line)
	}
	return once(lines)
}

func where(p locate.Position) string {
	if p.File == "" {
		return ""
	}
	return " at " + p.String()
}

func (v *View) variableDefinitions(file, name string) (found []locate.Position) {
	for _, r := range v.readers(file) {
		found = append(found, v.finder(r.cluster).Variable(name, r.variable(name)))
	}
	return found
}

func (v *View) completeVariables(file string) (found []Completion) {
	all := map[string]Completion{}
	for _, r := range v.readers(file) {
		for name, variable := range r.detail.Provided {
			all[name] = Completion{Label: name, Detail: variable.Value, Documentation: "from " + variable.From.String()}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		found = append(found, all[name])
	}
	return found
}
