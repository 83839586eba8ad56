package reads

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// mostSteps bounds the work for one chart, at many times what the largest public ones need.
const mostSteps = 5_000_000

// A walk follows templates through every branch, with a [value] in place of their data.
type walk struct {
	templates map[string]*parse.Tree
	// open counts the calls of each template that have not returned.
	open map[*parse.Tree]int
	// called holds the results of calls whose argument was a chart's scope.
	called map[scopedCall]value
	steps  int

	// inline holds the texts that tpl may be given, and inlineData all that it was given with one.
	inline     []string
	inlineData value
}

type scopedCall struct {
	tree  *parse.Tree
	scope *table
}

// A frame is one call of a template.
type frame struct {
	*walk
	variables []variable
	// printed is what the output is the YAML of, unless it is mixed with other text.
	printed value
	mixed   bool
}

type variable struct {
	name  string
	value value
}

func (w *walk) exhausted() bool { return w.steps > mostSteps }

// call returns the output of a template.
func (w *walk) call(tree *parse.Tree, data value) value {
	const mostOpen = 2
	if w.open[tree] == mostOpen {
		// The calls so far have followed what it does with the scope.
		data.use(func(t *table) bool { return t.isScope })
		return anyText
	}
	var key scopedCall
	if data.size() == 1 && len(data.tables) == 1 && data.tables[0].isScope {
		key = scopedCall{tree, data.tables[0]}
		if output, known := w.called[key]; known {
			return output
		}
	}
	f := &frame{walk: w, variables: []variable{{"$", data}}}
	w.open[tree]++
	f.list(tree.Root, data)
	w.open[tree]--
	output := f.printed
	if f.mixed {
		output.use(nil)
		output = anyText
	}
	if key.tree != nil {
		w.called[key] = output
	}
	return output
}

// include calls each template that a name may stand for.
func (w *walk) include(name, data value) (output value) {
	for _, text := range name.asTexts() {
		names := []string{text}
		if strings.Contains(text, wildcard) {
			pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(text, "")), wildcard, ".*") + "$")
			names = slices.DeleteFunc(sortedKeys(w.templates), func(name string) bool { return !pattern.MatchString(name) })
		}
		for _, name := range names {
			if tree := w.templates[name]; tree != nil {
				output = either(output, w.call(tree, data))
			}
		}
	}
	return output
}

func (f *frame) list(list *parse.ListNode, dot value) {
	if list == nil || f.exhausted() {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			f.mixed = f.mixed || slices.ContainsFunc(n.Text, func(b byte) bool { return b > ' ' })
		case *parse.ActionNode:
			if result := f.pipe(n.Pipe, dot); len(n.Pipe.Decl) == 0 {
				f.print(result)
			}
		case *parse.TemplateNode:
			f.print(f.include(textOf(n.Name), f.pipe(n.Pipe, dot)))
		case *parse.IfNode:
			f.branch(&n.BranchNode, dot, func() value { f.pipe(n.Pipe, dot); return dot })
		case *parse.WithNode:
			f.branch(&n.BranchNode, dot, func() value { return f.pipe(n.Pipe, dot) })
		case *parse.RangeNode:
			f.branch(&n.BranchNode, dot, func() value { return f.item(n.Pipe, dot) })
		}
	}
}

func (f *frame) print(v value) {
	f.printed = either(f.printed, value{encoded: v.encoded})
	f.mixed = f.mixed || v.size() > 0 || slices.ContainsFunc(v.texts, func(text string) bool { return text != "" })
}

// branch takes both ways. enter returns the dot of the first.
func (f *frame) branch(n *parse.BranchNode, dot value, enter func() value) {
	outside := len(f.variables)
	inner := enter()
	declared := len(f.variables)
	f.list(n.List, inner)
	f.variables = f.variables[:declared]
	f.list(n.ElseList, dot)
	f.variables = f.variables[:outside]
}

// item returns what a range goes over, and binds its variables.
func (f *frame) item(pipe *parse.PipeNode, dot value) value {
	all := f.commands(pipe, dot)
	item := all.field(wildcard)
	for i := range pipe.Decl {
		if i < len(pipe.Decl)-1 {
			f.bind(pipe, i, all.keys())
		} else {
			f.bind(pipe, i, item)
		}
	}
	return item
}

func (f *frame) pipe(pipe *parse.PipeNode, dot value) value {
	if pipe == nil {
		return value{}
	}
	result := f.commands(pipe, dot)
	for i := range pipe.Decl {
		f.bind(pipe, i, result)
	}
	return result
}

// bind declares a variable, or adds to what it may hold.
func (f *frame) bind(pipe *parse.PipeNode, i int, v value) {
	name := pipe.Decl[i].Ident[0]
	if pipe.IsAssign {
		assigned := f.variable(name)
		*assigned = either(*assigned, v)
		return
	}
	f.variables = append(f.variables, variable{name, v})
}

func (f *frame) variable(name string) *value {
	for i := len(f.variables) - 1; i >= 0; i-- {
		if f.variables[i].name == name {
			return &f.variables[i].value
		}
	}
	return new(value)
}

func (f *frame) commands(pipe *parse.PipeNode, dot value) (result value) {
	for i, command := range pipe.Cmds {
		args := make([]value, 0, len(command.Args))
		for _, arg := range command.Args[1:] {
			args = append(args, f.operand(arg, dot))
		}
		if i > 0 {
			args = append(args, result)
		}
		if function, ok := command.Args[0].(*parse.IdentifierNode); ok {
			result = f.apply(function.Ident, args)
			continue
		}
		result = f.operand(command.Args[0], dot)
		either(args...).use(nil) // it is a method
	}
	return result
}

func (f *frame) operand(node parse.Node, dot value) value {
	result := anyText
	switch n := node.(type) {
	case *parse.DotNode:
		result = dot
	case *parse.StringNode:
		result = textOf(n.Text)
		f.offer(n.Text)
	case *parse.NumberNode:
		if n.IsInt {
			result = textOf(strconv.FormatInt(n.Int64, 10))
		}
	case *parse.FieldNode:
		result = follow(dot, n.Ident)
	case *parse.VariableNode:
		result = follow(*f.variable(n.Ident[0]), n.Ident[1:])
	case *parse.ChainNode:
		result = follow(f.operand(n.Node, dot), n.Field)
	case *parse.PipeNode:
		result = f.pipe(n, dot)
	case *parse.IdentifierNode:
		result = f.apply(n.Ident, nil)
	}
	// Sets are joined in quadratic time.
	f.steps += 1 + result.size() + result.size()*result.size()/64
	return result
}

// follow knows the methods of .Values beside its fields.
func follow(v value, names []string) value {
	for _, name := range names {
		switch name {
		case "AsMap":
		case "YAML", "Table", "PathValue":
			v.use(nil)
		default:
			v = v.field(name)
		}
	}
	return v
}

// offer notes a text that tpl may be given.
func (w *walk) offer(text string) {
	if strings.Contains(text, "{{") && !slices.Contains(w.inline, text) {
		w.inline = append(w.inline, text)
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
