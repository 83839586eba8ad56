package reads

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
	"time"
)

// These bound the work for one chart, at many times what the largest public ones need.
const (
	mostSteps = 1_000_000
	mostTime  = 10 * time.Second
)

// A walk follows templates through every branch, with a [value] in place of their data.
type walk struct {
	templates map[string]*parse.Tree
	// open counts the calls of each template that have not returned.
	open map[*parse.Tree]int
	// called holds the results of calls whose argument was a chart's scope.
	called        map[scopedCall]value
	steps, copies int
	deadline      time.Time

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
	// printed is what the actions have printed, and mixed tells that there is text around it.
	printed value
	mixed   bool
	// texts counts the actions that print something other than YAML.
	texts int
}

type variable struct {
	name  string
	value value
}

func (w *walk) exhausted() bool { return w.steps > mostSteps || time.Now().After(w.deadline) }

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
	if f.mixed || f.texts > 1 || f.texts > 0 && output.encoded != nil {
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
			quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, ""))
			pattern := regexp.MustCompile("^" + strings.ReplaceAll(quoted, wildcard, ".*") + "$")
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
			f.branch(&n.BranchNode, dot)
		case *parse.WithNode:
			f.branch(&n.BranchNode, dot)
		case *parse.RangeNode:
			f.loop(&n.BranchNode, dot)
		}
	}
}

func (f *frame) print(v value) {
	f.printed = either(f.printed, value{encoded: v.encoded})
	if v.size() > 0 || slices.ContainsFunc(v.texts, func(text string) bool { return text != "" }) {
		f.printed, f.texts = either(f.printed, value{texts: v.asTexts()}), f.texts+1
	}
}

// branch takes both ways of an if or a with.
func (f *frame) branch(n *parse.BranchNode, dot value) {
	outside := len(f.variables)
	inner := f.pipe(n.Pipe, dot)
	if n.NodeType == parse.NodeIf {
		inner = dot
	}
	declared := len(f.variables)
	f.list(n.List, inner)
	f.variables = f.variables[:declared]
	f.list(n.ElseList, dot)
	f.variables = f.variables[:outside]
}

// loop takes a turn for each item of a list that is written out. Over anything else it takes one for
// all items, and a second if that has led a variable to new places.
func (f *frame) loop(n *parse.BranchNode, dot value) {
	all, outside := f.commands(n.Pipe, dot), len(f.variables)
	turn := func(key, item value) (reached value) {
		before := slices.Clone(f.variables)
		for i, bound := range []value{key, item}[2-min(len(n.Pipe.Decl), 2):] {
			f.bind(n.Pipe, i, bound)
		}
		f.list(n.List, item)
		f.variables = f.variables[:outside]
		for i, old := range before {
			reached = either(reached, value{places: f.variables[i].value.places[len(old.value.places):]})
		}
		return reached
	}
	const mostTurns = 8
	if items := all.items(); items != nil && len(items) <= mostTurns {
		for i, item := range items {
			turn(textOf(strconv.Itoa(i)), item)
		}
	} else if turn(all.keys(), all.field(wildcard)).size() > 0 {
		turn(all.keys(), all.field(wildcard)).use(nil) // it may go on to any depth
	}
	f.mixed = f.mixed || f.texts > 0
	f.list(n.ElseList, dot)
	f.variables = f.variables[:outside]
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
