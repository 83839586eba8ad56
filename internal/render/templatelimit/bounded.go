package templatelimit

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// Bound returns a copy of sprig's or slim-sprig's functions in which those whose
// result can be many times larger than their arguments refuse before they
// allocate. They refuse by a panic, which text/template turns into the call's error.
func Bound(base template.FuncMap) template.FuncMap {
	out := template.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": printf,
		guardName: guard, countName: func(v any) any { return v },
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	maps.Copy(out, base)
	for _, funcs := range []template.FuncMap{growingFuncs(base), regexFuncs(), mergeFuncs(base)} {
		for name, fn := range funcs {
			if base[name] != nil {
				out[name] = fn
			}
		}
	}
	return out
}

// original returns a function of base under its own type, or nil.
func original[F any](base template.FuncMap, name string) F {
	fn, _ := base[name].(F)
	return fn
}

func growingFuncs(base template.FuncMap) template.FuncMap {
	return template.FuncMap{
		"indent":  indent,
		"nindent": func(width int, text string) string { return "\n" + indent(width, text) },
		"repeat": func(count int, text string) string {
			fitText(count, len(text))
			return strings.Repeat(text, count)
		},
		"replace": func(old, replacement, text string) string {
			fitText(strings.Count(text, old), len(replacement))
			return strings.ReplaceAll(text, old, replacement)
		},
		"wrapWith": func(width int, separator, text string) string {
			fitText(2*len(text)/max(width, 1), len(separator))
			return original[func(int, string, string) string](base, "wrapWith")(width, separator, text)
		},
		"join": func(separator string, list any) string {
			items := original[func(any) []string](base, "toStrings")(list)
			fitText(len(items), len(separator))
			return strings.Join(items, separator)
		},

		"until": func(count int) []int {
			fitRange(0, count, 1)
			return original[func(int) []int](base, "until")(count)
		},
		"untilStep": func(start, stop, step int) []int {
			fitRange(start, stop, step)
			return original[func(int, int, int) []int](base, "untilStep")(start, stop, step)
		},
		"seq": func(params ...int) string { return seq(base, params) },
		"splitList": func(separator, text string) []string {
			fitRange(0, strings.Count(text, separator), 1)
			return strings.Split(text, separator)
		},
		"split": func(separator, text string) map[string]string {
			fitRange(0, strings.Count(text, separator), 1)
			return original[func(string, string) map[string]string](base, "split")(separator, text)
		},
		"splitn": func(separator string, n int, text string) map[string]string {
			if n < 0 || n > maxListLength {
				fitRange(0, strings.Count(text, separator), 1)
			}
			return original[func(string, int, string) map[string]string](base, "splitn")(separator, n, text)
		},
		"dict":     func(pairs ...any) map[string]any { return dict(base, pairs) },
		"uniq":     func(list any) ([]any, error) { return uniq(base, list) },
		"mustUniq": func(list any) ([]any, error) { return uniq(base, list) },
	}
}

func fitText(count, size int) {
	if size > 0 && count > MaxText/size {
		panic(errStringSize)
	}
}

func fitRange(start, stop, step int) {
	const farthest = 1 << 62 // beyond it sprig's loop can overflow and never end
	span, stride := float64(stop)-float64(start), float64(step)
	if step != 0 && (span/stride > maxListLength || step == 1 && span < -maxListLength ||
		max(span*span, stride*stride) > farthest*farthest ||
		start > farthest || start < -farthest) {
		panic(errListLength)
	}
}

func seq(base template.FuncMap, params []int) string {
	switch len(params) {
	case 1:
		fitRange(0, params[0], 1)
	case 2:
		fitRange(params[0], params[1], 1)
	case 3:
		fitRange(params[0], params[2], params[1])
	}
	return original[func(...int) string](base, "seq")(params...)
}

func indent(width int, text string) string {
	fitText(width, strings.Count(text, "\n")+1)
	pad := strings.Repeat(" ", width)
	return pad + strings.ReplaceAll(text, "\n", "\n"+pad)
}

// printf allows for a verb that pads, or that prints an argument again.
func printf(format string, args ...any) string {
	const widest = 1_000_000 // fmt's own limit
	each := 0
	if strings.Contains(format, "%[") || strings.Contains(format, "]") && strings.Count(format, "%") > len(args) {
		each = measure(args...)
	}
	for _, spec := range strings.Split(format, "%")[1:] {
		flags := spec[:len(spec)-len(strings.TrimLeft(spec, "+-# .[]*0123456789"))]
		if len(flags) > len("-999") || strings.Contains(flags, "*") {
			each += widest
			break
		}
	}
	fitText(strings.Count(format, "%"), each)
	return fmt.Sprintf(format, args...)
}

func dict(base template.FuncMap, pairs []any) map[string]any {
	m := make(map[string]any, (len(pairs)+1)/2)
	for i := 0; i < len(pairs); i += 2 {
		key, ok := pairs[i].(string)
		if !ok {
			measure(pairs[i])
			key = original[func(any) string](base, "toString")(pairs[i])
		}
		if i+1 < len(pairs) {
			m[key] = pairs[i+1]
		} else {
			m[key] = ""
		}
	}
	return m
}

func compile(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("regexp: Compile(%s): %w", strconv.Quote(pattern), err)
	}
	return re, nil
}

// regexFuncs bounds the functions that find every match by the number of those.
func regexFuncs() template.FuncMap {
	f := template.FuncMap{}
	for name, literal := range map[string]bool{"ReplaceAll": false, "ReplaceAllLiteral": true} {
		replace := func(pattern, text, replacement string) (string, error) {
			re, err := compile(pattern)
			if err != nil {
				return "", err
			}
			if len(text)*len(replacement) > MaxText {
				fitText(strings.Count(replacement, "$"), len(text))
				fitText(len(re.FindAllStringIndex(text, MaxText/len(replacement)+1)), len(replacement))
			}
			if literal {
				return re.ReplaceAllLiteralString(text, replacement), nil
			}
			return re.ReplaceAllString(text, replacement), nil
		}
		f["regex"+name], f["mustRegex"+name] = replace, replace
	}
	finders := map[string]func(*regexp.Regexp, string, int) []string{
		"FindAll": (*regexp.Regexp).FindAllString, "Split": (*regexp.Regexp).Split,
	}
	for name, find := range finders {
		list := func(pattern, text string, n int) ([]string, error) {
			re, err := compile(pattern)
			if err != nil {
				return nil, err
			}
			if n < 0 || n > maxListLength {
				n = maxListLength + 1 // which the meter refuses
			}
			return find(re, text, n), nil
		}
		f["regex"+name], f["mustRegex"+name] = list, list
	}
	return f
}
