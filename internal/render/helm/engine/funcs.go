package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	"github.com/mitchellh/copystructure"
	yamlv3 "go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest/quickyaml"
	"flate/internal/render/templatelimit"
)

var sprigFuncs = sync.OnceValue(sprig.TxtFuncMap)

// pureFuncs returns the functions whose result depends on their arguments alone.
var pureFuncs = sync.OnceValue(func() template.FuncMap {
	f := maps.Clone(sprigFuncs())
	for name := range new(seededRandom).funcs() {
		delete(f, name)
	}
	maps.Copy(f, durationFuncs())
	delete(f, "env")
	delete(f, "expandenv")
	maps.Copy(f, template.FuncMap{
		"fail": func(message string) (string, error) { return "", refusal(message) },
		// These three stand for the functions that each render binds, and tell their type.
		"getHostByName": func(string) string { return "" },
		"include":       func(string, any) string { return "" },
		"tpl":           func(string, any) string { return "" },
		"required":      required,

		"toYaml":        toYAML,
		"mustToYaml":    mustToYAML,
		"toYamlPretty":  toYAMLPretty,
		"fromYaml":      fromYAML,
		"fromYamlArray": arrayDecoder(func(data []byte, v any) error { return yaml.Unmarshal(data, v) }),
		"toJson":        func(v any) string { text, _ := mustToJSON(v); return text },
		"mustToJson":    mustToJSON,
		"fromJson":      mapDecoder(json.Unmarshal),
		"fromJsonArray": arrayDecoder(json.Unmarshal),
		"toToml":        toTOML,
		"mustToToml":    mustToTOML,
		"fromToml":      mapDecoder(toml.Unmarshal),

		"keys":         sortedKeys,
		"values":       sortedValues,
		"deepCopy":     deepCopy,
		"mustDeepCopy": deepCopy,

		// These follow the controller's operating system, not the user's.
		"osBase": f["base"], "osDir": f["dir"], "osExt": f["ext"], "osClean": f["clean"], "osIsAbs": f["isAbs"],
	})
	return templatelimit.Bound(f)
})

var lenientFuncs = template.FuncMap{
	"fail":     func(string) string { return "" },
	"required": func(_ string, v any) any { return v },
}

func required(message string, v any) (any, error) {
	if s, isString := v.(string); v == nil || isString && s == "" {
		return v, refusal(message)
	}
	return v, nil
}

func toYAML(v any) string {
	text, _ := mustToYAML(v)
	return text
}

func mustToYAML(v any) (string, error) {
	data, err := quickyaml.Marshal(v)
	return string(bytes.TrimSuffix(data, []byte("\n"))), err
}

func toYAMLPretty(v any) string {
	var b strings.Builder
	encoder := yamlv3.NewEncoder(&b)
	encoder.SetIndent(2)
	if encoder.Encode(v) != nil {
		return ""
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func mustToJSON(v any) (string, error) {
	data, err := json.Marshal(v)
	return string(data), err
}

func toTOML(v any) string {
	text, err := mustToTOML(v)
	if err != nil {
		return err.Error()
	}
	return text
}

func mustToTOML(v any) (string, error) {
	var b strings.Builder
	err := toml.NewEncoder(&b).Encode(v)
	return b.String(), err
}

func fromYAML(text string) map[string]any {
	m, err := quickyaml.Unmarshal(text)
	if err != nil {
		return map[string]any{"Error": err.Error()}
	} else if m == nil {
		return map[string]any{}
	}
	return m
}

// mapDecoder makes a function that reports a failure under the key Error.
func mapDecoder(decode func([]byte, any) error) func(string) map[string]any {
	return func(text string) map[string]any {
		m := map[string]any{}
		if err := decode([]byte(text), &m); err != nil {
			m["Error"] = err.Error()
		}
		return m
	}
}

// arrayDecoder makes a function that reports a failure as the only item.
func arrayDecoder(decode func([]byte, any) error) func(string) []any {
	return func(text string) []any {
		items := []any{}
		if err := decode([]byte(text), &items); err != nil {
			return []any{err.Error()}
		}
		return items
	}
}

// sortedKeys and sortedValues pick one of the orders that sprig's may give.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		start := len(keys)
		keys = slices.AppendSeq(keys, maps.Keys(dict))
		slices.Sort(keys[start:])
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

// deepCopy is sprig's without reflection for the types that values are made of.
func deepCopy(v any) (any, error) {
	if v == nil {
		return copystructure.Copy(v) // fails, and so must a chart that asks for it
	}
	return copyValue(v)
}

func copyValue(v any) (any, error) {
	switch v := v.(type) {
	case nil, string, bool, int, int64, float64:
		return v, nil
	case map[string]any:
		return copyMap(v)
	case common.Values:
		return copyMap(v)
	case files:
		return maps.Clone(v), nil
	case *capabilities:
		return v, nil
	case []any:
		items := slices.Clone(v)
		for i, item := range items {
			var err error
			items[i], err = copyValue(item)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return copystructure.Copy(v)
}

func copyMap[M ~map[string]any](m M) (M, error) {
	out := maps.Clone(m)
	for key, value := range m {
		switch value.(type) {
		case nil, string, bool, float64:
			continue
		}
		var err error
		out[key], err = copyValue(value)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
