package settemplate

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/gosimple/slug"

	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/templatelimit"
)

// A runner runs the templates of one Render.
type runner struct {
	meter  *templatelimit.Meter
	budget yamlguard.Budget
	// own holds the functions that are bound to this runner.
	own   template.FuncMap
	input map[string]any
}

func newRunner(ctx context.Context) *runner {
	r := &runner{meter: templatelimit.NewMeter(ctx)}
	random := rand.New(rand.NewPCG(0, 0)) //nolint:gosec // it must repeat
	r.own = template.FuncMap{}
	r.own["inputs"] = func() map[string]any { return r.input }
	r.own["randInt"] = func(low, high int) int { return low + random.IntN(high-low) }
	return r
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
	return templatelimit.Bound(all)
})

func (r *runner) parse(text string) (*template.Template, error) {
	if err := r.meter.Admit(templatelimit.SizeOf(text, "<<", ">>")); err != nil {
		return nil, err
	}
	t := template.New("res").Delims("<<", ">>").Option("missingkey=error")
	t, err := t.Funcs(r.meter.FuncsIn(text, functions())).Funcs(r.own).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range t.Templates() {
		if err := templatelimit.Instrument(defined.Tree, functions(), nil); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (r *runner) execute(t *template.Template, input map[string]any) (string, error) {
	r.input = input
	text, err := r.meter.Execute(t, nil)
	if err != nil {
		return "", errors.New(templatelimit.Tidy(err.Error()))
	}
	return text, r.budget.Check([]byte(text))
}

// CopyInputs returns inputs that templates may change. What they share stays shared (rs-set-changes-inputs),
// and whole numbers become int64, as the API server stores them (rs-input-types).
func CopyInputs(inputs []map[string]any) []map[string]any {
	copies, copied := make([]map[string]any, len(inputs)), copier{}
	for i, input := range inputs {
		copies[i], _ = copied.value(input).(map[string]any)
	}
	return copies
}

// A copier holds the copy of each map, by the address of the original.
type copier map[uintptr]map[string]any

func (c copier) value(value any) any {
	switch v := value.(type) {
	case map[string]any:
		address := reflect.ValueOf(v).Pointer()
		if copied, seen := c[address]; seen && v != nil {
			return copied
		}
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[key] = c.value(item)
		}
		c[address] = copied
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = c.value(item)
		}
		return copied
	case float64:
		if whole := int64(v); float64(whole) == v {
			return whole
		}
	}
	return value
}
