package settemplate

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/gosimple/slug"

	"flate/internal/quickyaml"
)

// mostPrinted bounds what the templates of one Render print.
const mostPrinted = 64 << 20

// A runner runs the templates of one Render.
type runner struct {
	ctx     context.Context //nolint:containedctx // a template has no other way to see it
	input   map[string]any
	dice    *rand.Rand
	printed int
	text    strings.Builder
}

func newRunner(ctx context.Context) *runner {
	return &runner{ctx: ctx, dice: rand.New(rand.NewPCG(0, 0))} //nolint:gosec // it must repeat
}

// functions are slim-sprig's hermetic ones, made repeatable, and three more.
var functions = sync.OnceValue(func() template.FuncMap {
	slug.MaxLength, slug.EnableSmartTruncate = 63, true
	all := sprig.HermeticTxtFuncMap()
	all["slugify"] = slug.Make
	all["mustToYaml"] = func(value any) (string, error) {
		text, err := quickyaml.Marshal(value)
		return string(text), err
	}
	all["toYaml"] = func(value any) string {
		text, _ := quickyaml.Marshal(value) // a failure prints nothing
		return string(text)
	}
	all["ago"] = func(any) string { return "0s" }
	all["keys"] = func(dicts ...map[string]any) []string {
		keys := []string{}
		for _, dict := range dicts {
			keys = append(keys, slices.Sorted(maps.Keys(dict))...)
		}
		return keys
	}
	all["values"] = func(dict map[string]any) []any {
		values := []any{}
		for _, key := range slices.Sorted(maps.Keys(dict)) {
			values = append(values, dict[key])
		}
		return values
	}
	return all
})

func (r *runner) parse(text string) (*template.Template, error) {
	return template.New("res").Delims("<<", ">>").Option("missingkey=error").Funcs(functions()).Funcs(template.FuncMap{
		"inputs":  func() map[string]any { return r.input },
		"randInt": func(low, high int) int { return low + r.dice.IntN(high-low) },
	}).Parse(text)
}

// execute gives the template a copy of input, since set and unset change their argument.
func (r *runner) execute(t *template.Template, input map[string]any) (string, error) {
	r.input, _ = deepCopy(input).(map[string]any)
	r.text.Reset()
	err := t.Execute(r, nil)
	return r.text.String(), err
}

func (r *runner) Write(p []byte) (int, error) {
	if r.printed += len(p); r.printed > mostPrinted {
		return 0, errors.New("the templates pass the limit of 64 MiB of output")
	}
	r.text.Write(p)
	return len(p), r.ctx.Err()
}

// deepCopy also makes whole numbers int64, as the API server stores them (rs-input-types).
func deepCopy(value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[key] = deepCopy(item)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = deepCopy(item)
		}
		return copied
	case float64:
		if whole := int64(v); float64(whole) == v {
			return whole
		}
	}
	return value
}
