package templatelimit

import (
	"reflect"
	"text/template"
)

// mergeFuncs keeps sprig's merges from descending for ever.
func mergeFuncs(base template.FuncMap) template.FuncMap {
	f := template.FuncMap{}
	for _, name := range []string{"merge", "mergeOverwrite"} {
		merge := original[func(map[string]any, ...map[string]any) any](base, name)
		f[name] = func(dst map[string]any, sources ...map[string]any) any {
			var result any = dst
			for _, src := range sources {
				checkOverlap(dst, src)
				var ok bool
				result = merge(dst, src)
				dst, ok = result.(map[string]any)
				if !ok {
					break
				}
			}
			return result
		}
	}
	for _, name := range []string{"mustMerge", "mustMergeOverwrite"} {
		merge := original[func(map[string]any, ...map[string]any) (any, error)](base, name)
		f[name] = func(dst map[string]any, sources ...map[string]any) (any, error) {
			for _, src := range sources {
				checkOverlap(dst, src)
				result, err := merge(dst, src)
				if err != nil {
					return nil, err
				}
				dst, _ = result.(map[string]any)
			}
			return dst, nil
		}
	}
	return f
}

// checkOverlap follows the keys that two maps share, as a merge does, and
// panics if they do not end.
func checkOverlap(dst, src map[string]any) {
	visited := 0
	var visit func(dst, src map[string]any, depth int)
	visit = func(dst, src map[string]any, depth int) {
		visited += len(src)
		if depth > maxValueDepth || visited > maxListLength {
			panic(errValueDepth)
		}
		for key, value := range src {
			if inner, outer := table(value), table(dst[key]); inner != nil && outer != nil {
				visit(outer, inner, depth+1)
			}
		}
	}
	visit(dst, src, 0)
}

// table returns v as a map, also if its type has a name of its own, or else nil.
func table(v any) map[string]any {
	m, ok := v.(map[string]any)
	if r, plain := reflect.ValueOf(v), reflect.TypeOf(m); !ok && r.Kind() == reflect.Map && r.CanConvert(plain) {
		m, _ = r.Convert(plain).Interface().(map[string]any)
	}
	return m
}

// uniq is sprig's, in linear time for a list of strings.
func uniq(base template.FuncMap, list any) ([]any, error) {
	const longestMixed = 10_000
	if v := reflect.ValueOf(list); v.Kind() == reflect.Slice && v.Len() > longestMixed {
		seen, out := map[string]bool{}, []any{}
		for i := range v.Len() {
			s, ok := v.Index(i).Interface().(string)
			if !ok {
				return nil, errListLength
			}
			if !seen[s] {
				seen[s], out = true, append(out, s)
			}
		}
		return out, nil
	}
	return original[func(any) ([]any, error)](base, "mustUniq")(list)
}
