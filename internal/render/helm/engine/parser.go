package engine

import (
	"cmp"
	"context"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"

	"flate/internal/render/templatelimit"
)

// A File is one file of a chart.
type File = common.File

// ComparePaths orders templates as Helm parses and runs them. The deepest come first,
// so that a parent's define has the last word.
func ComparePaths(a, b string) int {
	return cmp.Or(cmp.Compare(strings.Count(b, "/"), strings.Count(a, "/")), strings.Compare(b, a))
}

// A Parser gives the trees that renders run, for a caller that only reads them. They hold
// calls that are [templatelimit.Planted]. It belongs to one goroutine.
type Parser struct{ run run }

// NewParser returns a Parser that shares the work of renders under one version of Helm.
func NewParser(ctx context.Context, trees *Trees, helmVersion string) *Parser {
	return &Parser{run{in: Input{Trees: trees, HelmVersion: helmVersion}, meter: templatelimit.NewMeter(ctx)}}
}

// File returns the templates of a file by their names, or nil if it cannot be parsed.
func (p *Parser) File(name string, file *File) map[string]*parse.Tree {
	return p.trees(source{name: name, file: file})
}

// Text is [Parser.File] for a text that is given to tpl.
func (p *Parser) Text(text string) map[string]*parse.Tree {
	return p.trees(source{name: inlineName, text: text})
}

func (p *Parser) trees(s source) map[string]*parse.Tree {
	parsed, err := p.run.parse(s)
	if err != nil {
		return nil
	}
	return parsed.trees
}
