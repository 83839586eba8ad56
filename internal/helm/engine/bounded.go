package engine

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// boundedFuncs replaces the functions whose result can be many times larger
// than their arguments by ones that refuse before they allocate. They refuse
// by a panic, which text/template turns into the call's error.
func boundedFuncs() template.FuncMap {
	f := template.FuncMap{
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": printf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,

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
			return sprigFunc[func(int, string, string) string]("wrapWith")(width, separator, text)
		},
		"join": func(separator string, list any) string {
			items := sprigFunc[func(any) []string]("toStrings")(list)
			fitText(len(items), len(separator))
			return strings.Join(items, separator)
		},

		"until": func(count int) []int {
			fitRange(0, count, 1)
			return sprigFunc[func(int) []int]("until")(count)
		},
		"untilStep": func(start, stop, step int) []int {
			fitRange(start, stop, step)
			return sprigFunc[func(int, int, int) []int]("untilStep")(start, stop, step)
		},
		"seq": seq,
		"splitList": func(separator, text string) []string {
			fitRange(0, strings.Count(text, separator), 1)
			return strings.Split(text, separator)
		},
		"split": func(separator, text string) map[string]string {
			fitRange(0, strings.Count(text, separator), 1)
			return sprigFunc[func(string, string) map[string]string]("split")(separator, text)
		},
		"dict": dict,
	}
	maps.Copy(f, regexFuncs())
	return f
}

func fitText(count, size int) {
	if size > 0 && count > maxStringSize/size {
		panic(errStringSize)
	}
}

func fitRange(start, stop, step int) {
	const farthest = 1 << 62 // beyond it sprig's loop can overflow and never end
	span, stride := float64(stop)-float64(start), float64(step)
	if step != 0 && (span/stride > maxListLength || step == 1 && span < -maxListLength || max(span*span, stride*stride) > farthest*farthest ||
		start > farthest || start < -farthest) {
		panic(errListLength)
	}
}

func seq(params ...int) string {
	switch len(params) {
	case 1:
		fitRange(0, params[0], 1)
	case 2:
		fitRange(params[0], params[1], 1)
	case 3:
		fitRange(params[0], params[2], params[1])
	}
	return sprigFunc[func(...int) string]("seq")(params...)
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

func dict(pairs ...any) map[string]any {
	m := make(map[string]any, (len(pairs)+1)/2)
	for i := 0; i < len(pairs); i += 2 {
		key, ok := pairs[i].(string)
		if !ok {
			measure(pairs[i])
			key = sprigFunc[func(any) string]("toString")(pairs[i])
		}
		if i+1 < len(pairs) {
			m[key] = pairs[i+1]
		} else {
			m[key] = ""
		}
	}
	return m
}

// regexFuncs bounds the replacing functions by their number of matches.
func regexFuncs() template.FuncMap {
	f := template.FuncMap{}
	for name, literal := range map[string]bool{"ReplaceAll": false, "ReplaceAllLiteral": true} {
		replace := func(pattern, text, replacement string) (string, error) {
			re, err := regexp.Compile(pattern)
			if err != nil {
				return "", fmt.Errorf("regexp: Compile(%s): %w", strconv.Quote(pattern), err)
			}
			if len(text)*len(replacement) > maxStringSize {
				fitText(strings.Count(replacement, "$"), len(text))
				fitText(len(re.FindAllStringIndex(text, maxStringSize/len(replacement)+1)), len(replacement))
			}
			if literal {
				return re.ReplaceAllLiteralString(text, replacement), nil
			}
			return re.ReplaceAllString(text, replacement), nil
		}
		f["regex"+name], f["mustRegex"+name] = replace, replace
	}
	return f
}
