package templatelimit

import (
	"reflect"
	"slices"
	"text/template"
	"text/template/parse"
)

// Instrument plants the meter's signals in a freshly parsed tree. funcs tells
// which calls return text. If fields is not nil, it sees each chain of field
// names, such as .Values.image.
func Instrument(tree *parse.Tree, funcs template.FuncMap, fields func(names []string)) error {
	w := walker{funcs: funcs, fields: fields}
	if fields == nil {
		w.fields = func([]string) {}
	}
	if w.list(tree.Root); w.tooDeep {
		return errNesting
	}
	// A call of a deeply nested template takes as much stack as several of a flat one.
	const levelsPerCall = 8
	for range w.deepest / levelsPerCall {
		tree.Root.Nodes = append(slices.Insert(tree.Root.Nodes, 0, signalNode(signalDescend)), signalNode(signalAscend))
	}
	return nil
}

type walker struct {
	funcs   template.FuncMap
	fields  func(names []string)
	depth   int
	ranges  int
	deepest int
	tooDeep bool
}

func (w *walker) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	if w.depth >= maxNesting {
		w.tooDeep = true
		return
	}
	w.depth++
	nodes := make([]parse.Node, 0, len(list.Nodes))
	for _, node := range list.Nodes {
		w.node(node)
		if _, calls := node.(*parse.TemplateNode); calls {
			nodes = append(nodes, signalNode(signalDescend), node, signalNode(signalAscend))
		} else {
			nodes = append(nodes, node)
		}
	}
	list.Nodes = nodes
	w.depth--
}

func (w *walker) node(node parse.Node) {
	switch n := node.(type) {
	case *parse.ActionNode:
		w.pipe(n.Pipe)
		if last := n.Pipe.Cmds[len(n.Pipe.Cmds)-1]; len(n.Pipe.Decl) == 0 && !w.givesText(last) {
			n.Pipe.Cmds = append(n.Pipe.Cmds, guardCommand(last.Pos))
		}
	case *parse.TemplateNode:
		w.pipe(n.Pipe)
	case *parse.PipeNode:
		w.pipe(n)
	case *parse.IfNode:
		w.branch(&n.BranchNode)
	case *parse.WithNode:
		w.branch(&n.BranchNode)
	case *parse.RangeNode:
		w.ranges++
		w.branch(&n.BranchNode)
		w.ranges--
		n.List.Nodes = slices.Insert(n.List.Nodes, 0, signalNode(signalStep))
	case *parse.ChainNode:
		w.node(n.Node)
		w.fields(n.Field)
	case *parse.FieldNode:
		w.fields(n.Ident)
	case *parse.VariableNode:
		w.fields(n.Ident)
	}
}

func (w *walker) branch(n *parse.BranchNode) {
	w.pipe(n.Pipe)
	w.list(n.List)
	w.list(n.ElseList)
}

func (w *walker) pipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	if w.depth >= maxNesting {
		w.tooDeep = true
		return
	}
	w.depth++
	w.deepest = max(w.deepest, w.depth+3*w.ranges) // an error unwinds nested ranges in quadratic time
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			w.node(arg)
		}
	}
	countMethods(pipe)
	guardComparisons(pipe)
	w.depth--
}

func newCommand(pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: args}
}

func pipeOf(commands ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: commands[0].Pos, Cmds: commands}
}

func guardCommand(pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	return newCommand(pos, append([]parse.Node{parse.NewIdentifier(guardName).SetPos(pos)}, args...)...)
}

// costly holds the methods of Helm's .Files and .Values, and of a time, that make something large.
var costly = nameSet("Get Glob Lines AsConfig AsSecrets YAML Format")

// countMethods shows the meter what such methods return, since it wraps only functions.
func countMethods(pipe *parse.PipeNode) {
	for i, c := range slices.Backward(pipe.Cmds) {
		for j, arg := range c.Args {
			receiver, method := splitMethod(arg)
			if !costly()[method] {
				continue
			}
			pos := arg.Position()
			if method == "YAML" { // it would follow a value that shares its members without end
				guarded := pipeOf(guardCommand(pos, receiver))
				c.Args[j] = &parse.ChainNode{NodeType: parse.NodeChain, Pos: pos, Node: guarded, Field: []string{method}}
			}
			if count := newCommand(pos, parse.NewIdentifier(countName).SetPos(pos)); j == 0 {
				pipe.Cmds = slices.Insert(pipe.Cmds, i+1, count)
			} else {
				c.Args[j] = pipeOf(newCommand(pos, c.Args[j]), count)
			}
		}
	}
}

// splitMethod returns the last name of a chain of fields, and what precedes it.
func splitMethod(node parse.Node) (receiver parse.Node, name string) {
	switch n := node.(type) {
	case *parse.FieldNode:
		last := len(n.Ident) - 1
		if last == 0 {
			return &parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}, n.Ident[0]
		}
		return &parse.FieldNode{NodeType: parse.NodeField, Pos: n.Pos, Ident: n.Ident[:last]}, n.Ident[last]
	case *parse.VariableNode:
		last := len(n.Ident) - 1
		return &parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:last]}, n.Ident[last]
	case *parse.ChainNode:
		last := len(n.Field) - 1
		if last == 0 {
			return n.Node, n.Field[0]
		}
		return &parse.ChainNode{NodeType: parse.NodeChain, Pos: n.Pos, Node: n.Node, Field: n.Field[:last]}, n.Field[last]
	}
	return nil, ""
}

func callee(command *parse.CommandNode) string {
	if identifier, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return identifier.Ident
	}
	return ""
}

// givesText reports whether a command calls a function that returns a string.
func (w *walker) givesText(command *parse.CommandNode) bool {
	fn, ok := w.funcs[callee(command)]
	return ok && reflect.TypeOf(fn).Out(0).Kind() == reflect.String
}

// guardComparisons protects eq and ne, which print two operands that they cannot compare.
func guardComparisons(pipe *parse.PipeNode) {
	for i := len(pipe.Cmds) - 1; i >= 0; i-- {
		command := pipe.Cmds[i]
		if name := callee(command); name != "eq" && name != "ne" {
			continue
		}
		var variable []int
		for j, arg := range command.Args[1:] {
			switch arg.Type() {
			case parse.NodeString, parse.NodeNumber, parse.NodeBool, parse.NodeNil:
			default:
				variable = append(variable, j+1)
			}
		}
		if len(variable)+min(i, 1) < 2 {
			continue
		}
		for _, j := range variable {
			pos := command.Args[j].Position()
			command.Args[j] = pipeOf(guardCommand(pos, command.Args[j]))
		}
		if i > 0 {
			pipe.Cmds = slices.Insert(pipe.Cmds, i, guardCommand(command.Pos))
		}
	}
}
