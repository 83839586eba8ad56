package reads

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flate/internal/render/templatelimit"
)

// plainName returns the function that one such as mustMerge is a form of.
func plainName(name string) string {
	if rest, ok := strings.CutPrefix(name, "must"); ok && rest != "" {
		return strings.ToLower(rest[:1]) + rest[1:]
	}
	return name
}

// apply returns what a function may give. One that is not listed works on text or numbers.
func (w *walk) apply(name string, args []value) value {
	if len(args) == 0 {
		return either(newTable(), anyText)
	}
	first, last := args[0], args[len(args)-1]
	if templatelimit.Planted(name) {
		return last
	}
	switch plainName(name) {
	case "not", "empty", "len", "eq", "ne", "lt", "le", "gt", "ge", "all", "any", "has",
		"kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf":
		return anyText
	case "fail":
		return value{}
	case "and", "or", "default", "coalesce":
		return either(args...)
	case "ternary":
		return either(args[:len(args)-1]...)
	case "required", "trim", "indent", "nindent":
		return last
	case "unset":
		return first
	case "toYaml", "toYamlPretty", "toJson", "toPrettyJson", "toRawJson":
		return value{encoded: &last}
	case "fromYaml", "fromYamlArray", "fromJson", "fromJsonArray":
		if last.encoded == nil {
			return newTable()
		}
		return newTable(*last.encoded)
	case "include":
		return w.include(first, last)
	case "tpl":
		return w.tpl(first, last)
	case "print", "printf":
		either(args...).useAsText()
		return format(name == "printf", args)
	case "toToml", "toString", "toStrings", "join", "deepEqual", "chunk", "urlJoin":
		either(args...).use(nil)
		return anyText
	case "sha256sum":
		// A checksum of all values, which restarts the pods, gives no meaning to any.
		if last.encoded != nil && len(last.encoded.tables) == 0 && !slices.ContainsFunc(last.encoded.places, isPart) {
			return anyText
		}
	}
	if result, ok := w.applyToTable(plainName(name), args); ok {
		return result
	}
	either(args...).useAsText()
	return anyText
}

func isPart(p *place) bool { return !p.isChart }

// applyToTable knows the functions that make, change or look into dicts and lists.
func (w *walk) applyToTable(name string, args []value) (result value, ok bool) {
	first, last := args[0], args[len(args)-1]
	switch name {
	case "dict":
		result = newTable()
		for i := 0; i+1 < len(args); i += 2 {
			w.set(result, args[i], args[i+1])
		}
	case "pick":
		result = newTable()
		for _, key := range args[1:] {
			w.set(result, key, first.at(key))
		}
	case "set":
		result = first
		w.set(first, args[len(args)/2], last)
	case "merge", "mergeOverwrite":
		result = w.merge(first, either(args[1:]...))
	case "deepCopy", "omit":
		result = either(newTable(first), value{texts: first.texts, encoded: first.encoded})
	case "index", "get":
		result = lookUp(first, args[1:])
	case "hasKey":
		result = anyText
		first.at(last)
	case "dig":
		fallback := max(len(args)-2, 0)
		result = either(lookUp(last, args[:fallback]), args[fallback])
	case "pluck":
		result = listOf(either(args[1:]...).at(first))
	case "keys":
		result = listOf(either(args...).keys())
	case "list", "tuple":
		result = newTable()
		for i, item := range args {
			w.set(result, textOf(strconv.Itoa(i)), item)
		}
	case "append", "push", "prepend":
		result = listOf(either(first.field(wildcard), last))
	case "concat":
		result = listOf(either(args...).field(wildcard))
	case "values", "uniq", "compact", "without", "rest", "initial", "reverse", "slice", "sortAlpha":
		result = listOf(first.field(wildcard))
	case "splitList", "split":
		result = w.split(first, last)
	case "first":
		result = first.field("0")
	case "last":
		result = first.field(wildcard)
	default:
		return value{}, false
	}
	return result, true
}

// split follows the paths that some charts write as "auth.password".
func (w *walk) split(separator, whole value) value {
	whole.useAsText()
	list, separators := newTable(), separator.asKeys()
	for _, text := range whole.asKeys() {
		if text == wildcard || len(separators) > 1 || separators[0] == wildcard {
			return listOf(anyText)
		}
		for i, part := range strings.SplitN(text, separators[0], mostTexts) {
			w.set(list, textOf(strconv.Itoa(i)), textOf(part))
		}
	}
	return list
}

func lookUp(v value, keys []value) value {
	for _, key := range keys {
		v = v.at(key)
	}
	return v
}

func (w *walk) set(target, key, item value) {
	if target.size() == 0 {
		item.use(nil) // it goes where it cannot be followed
	}
	for _, name := range key.asKeys() {
		for _, t := range target.tables {
			w.change(t)
			t.entries[name] = either(t.entries[name], item)
		}
		w.copy(item, value{places: target.places}.field(name).places, 0)
	}
}

func (w *walk) merge(target, source value) value {
	if target.size() == 0 {
		return newTable(source)
	}
	for _, t := range target.tables {
		w.change(t)
		t.bases = either(t.bases, source.structure())
	}
	w.copy(source, target.places, 0)
	return target
}

// copy notes that a template has put v into some places of the values.
func (w *walk) copy(v value, targets []*place, depth int) {
	const deepest, mostTargets, mostCopies = 3, 8, 2000
	if len(targets) == 0 {
		return
	}
	v.useAsText()
	v = v.flatten()
	w.copies += len(targets) * v.size()
	if depth > deepest || len(targets) > mostTargets || w.copies > mostCopies {
		v.use(nil)
		return
	}
	for _, p := range v.places {
		p.copies = join(p.copies, targets)
	}
	for _, t := range v.tables {
		for _, key := range sortedKeys(t.entries) {
			w.copy(t.entries[key], value{places: targets}.field(key).places, depth+1)
		}
	}
}

// change forgets the calls that saw a scope as it was.
func (w *walk) change(t *table) {
	if t.isScope {
		clear(w.called)
	}
}

// tpl leaves the text itself for later, when all that may be one are followed with all that they may be given.
func (w *walk) tpl(text, data value) value {
	w.inlineData = either(w.inlineData, data.structure())
	isComputed := func(text string) bool { return strings.Contains(text, "{{") && strings.Contains(text, wildcard) }
	if slices.ContainsFunc(text.texts, isComputed) {
		data.use(nil)
	}
	if text.size()+len(text.texts) == 0 {
		return text
	}
	return value{texts: anyText.texts, encoded: text.encoded}
}

var verb = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)

// format returns the strings that print or printf may give, since charts compute the names of templates and keys.
func format(isPrintf bool, args []value) value {
	pattern := strings.Repeat("%s", len(args))
	if isPrintf {
		patterns := args[0].asTexts()
		if len(patterns) > 1 {
			return anyText
		}
		pattern, args = patterns[0], args[1:]
	}
	texts, end := []string{""}, 0
	for i, at := range verb.FindAllStringIndex(pattern, -1) {
		options := anyText.texts
		if name := pattern[at[0]:at[1]]; i < len(args) && (name == "%s" || name == "%v") {
			options = args[i].asTexts()
		}
		if len(texts)*len(options) > mostTexts {
			options = anyText.texts
		}
		var longer []string
		for _, text := range texts {
			for _, option := range options {
				longer = append(longer, text+pattern[end:at[0]]+option)
			}
		}
		texts, end = longer, at[1]
	}
	const longest = 1 << 10
	for i := range texts {
		texts[i] += pattern[end:]
		if len(texts[i]) > longest {
			return anyText
		}
	}
	return value{texts: texts}
}
