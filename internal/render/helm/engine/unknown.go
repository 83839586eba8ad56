package engine

import (
	"reflect"
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"

	"flate/internal/manifest/placeholder"
)

// A follower watches placeholders through a render, to tell the failures that their real
// values could avoid from those that are certain. A failure is in doubt if its own action has
// used an unknown, or if it lies in a branch or an include that was chosen by one.
//
// A value is unknown if it holds a placeholder. What is computed from one, such as its
// length, holds none, and is followed by the name of the variable that keeps it.
type follower struct {
	// uses counts the unknown values that were seen. start is the count when the current action began.
	uses, start int
	// open holds the branches and includes that the render is in.
	open      []branch
	variables map[string]bool
}

type branch struct {
	site    string
	unknown bool
}

// The functions that [plant] adds calls of.
const (
	beginName    = "flateBegin"
	seeName      = "flateSee"
	variableName = "flateVariable"
	bindName     = "flateBind"
	enterName    = "flateEnter"
	leaveName    = "flateLeave"
)

func (f *follower) funcs() template.FuncMap {
	return template.FuncMap{
		beginName: f.begin, seeName: f.see, variableName: f.variable, bindName: f.bind, enterName: f.enter,
		leaveName: f.leave,
		// A refusal that is in doubt lets the render go on, since a certain one may follow.
		"fail": func(message string) (string, error) {
			if f.inUnknownBranch() {
				return "", nil
			}
			return "", refusal(message)
		},
		"required": func(message string, v any) (any, error) {
			if f.inDoubt() {
				return v, nil
			}
			return required(message, v)
		},
	}
}

func (f *follower) usedUnknown() bool { return f.uses > f.start }

func (f *follower) inUnknownBranch() bool {
	return slices.ContainsFunc(f.open, func(b branch) bool { return b.unknown })
}

// inDoubt reports whether an unknown value can have caused the current action to fail. f may be nil.
func (f *follower) inDoubt() bool { return f != nil && (f.usedUnknown() || f.inUnknownBranch()) }

func (f *follower) begin() string {
	f.start = f.uses
	return ""
}

func (f *follower) see(v reflect.Value) reflect.Value {
	if v.IsValid() && v.CanInterface() {
		if text, isText := v.Interface().(string); isText && placeholder.In(text) {
			f.uses++
		}
	}
	return v
}

func (f *follower) variable(name string, v reflect.Value) reflect.Value {
	if f.variables[name] {
		f.uses++
	}
	return f.see(v)
}

// bind leaves a table of values alone: its unknown entries still hold their placeholders.
func (f *follower) bind(name string, v reflect.Value) reflect.Value {
	var table map[string]any
	if v.IsValid() && v.CanInterface() {
		table, _ = v.Interface().(map[string]any)
	}
	f.variables[name] = f.usedUnknown() && (table == nil || table["Error"] != nil)
	return v
}

func (f *follower) enter(site string, v reflect.Value) reflect.Value {
	f.open = append(f.open, branch{site, f.usedUnknown()})
	return v
}

// leave ends a branch, and any that a break has left open in it. If an unknown value chose
// the way, the variables that either way assigns to are unknown.
func (f *follower) leave(site string, assigned ...string) string {
	unknown := false
	for len(f.open) > 0 {
		last := f.open[len(f.open)-1]
		f.open, unknown = f.open[:len(f.open)-1], unknown || last.unknown
		if last.site == site {
			break
		}
	}
	for _, name := range assigned {
		f.variables[name] = f.variables[name] || unknown
	}
	return ""
}

// call runs an include or a tpl. After a failure the branches stay as they were then. f may be nil.
func (f *follower) call(run func() (string, error)) (string, error) {
	if f == nil {
		return run()
	}
	start, depth := f.start, len(f.open)
	f.open = append(f.open, branch{unknown: f.usedUnknown()})
	text, err := run()
	if err == nil {
		f.start, f.open = start, f.open[:depth]
	}
	return text, err
}

// A planter adds a follower's calls to one freshly parsed tree.
type planter struct {
	tree string
	// assigned lists the variables that the nodes so far have assigned to.
	assigned []string
}

func plant(tree *parse.Tree) { (&planter{tree: tree.ParseName + " " + tree.Name}).list(tree.Root) }

func (p *planter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		begin := action(call(node.Position(), beginName))
		switch n := node.(type) {
		case *parse.ActionNode:
			p.pipe(n.Pipe)
			nodes = append(nodes, begin, n)
		case *parse.IfNode:
			nodes = append(nodes, begin, n, p.branch(&n.BranchNode))
		case *parse.WithNode:
			nodes = append(nodes, begin, n, p.branch(&n.BranchNode))
		case *parse.RangeNode:
			nodes = append(nodes, begin, n, p.branch(&n.BranchNode))
		default:
			nodes = append(nodes, n)
		}
	}
	list.Nodes = nodes
}

// branch returns the action that must follow the node.
func (p *planter) branch(n *parse.BranchNode) parse.Node {
	site, before := p.tree+strconv.Itoa(int(n.Pos)), len(p.assigned)
	p.pipe(n.Pipe)
	n.Pipe.Cmds = append(n.Pipe.Cmds, call(n.Pos, enterName, site))
	p.list(n.List)
	p.list(n.ElseList)
	return action(call(n.Pos, leaveName, slices.Concat([]string{site}, p.assigned[before:])...))
}

func (p *planter) pipe(pipe *parse.PipeNode) {
	var commands []*parse.CommandNode
	for i, command := range pipe.Cmds {
		for j, arg := range command.Args {
			isCalled := j == 0 && (i > 0 || len(command.Args) > 1)
			command.Args[j] = p.argument(arg, isCalled)
		}
		commands = append(commands, command, call(command.Pos, seeName))
	}
	for _, variable := range pipe.Decl {
		name := p.tree + variable.Ident[0]
		commands = append(commands, call(pipe.Pos, bindName, name))
		if pipe.IsAssign {
			p.assigned = append(p.assigned, name)
		}
	}
	pipe.Cmds = commands
}

func (p *planter) argument(arg parse.Node, isCalled bool) parse.Node {
	watcher := call(arg.Position(), seeName)
	switch n := arg.(type) {
	case *parse.PipeNode:
		p.pipe(n)
		return n
	case *parse.ChainNode:
		n.Node = p.argument(n.Node, true)
	case *parse.VariableNode:
		watcher = call(n.Pos, variableName, p.tree+n.Ident[0])
	case *parse.FieldNode, *parse.DotNode:
	default:
		return arg
	}
	if isCalled {
		return arg
	}
	watcher.Args = append(watcher.Args, arg)
	return pipeline(watcher)
}

func call(pos parse.Pos, function string, args ...string) *parse.CommandNode {
	nodes := []parse.Node{parse.NewIdentifier(function).SetPos(pos)}
	for _, arg := range args {
		nodes = append(nodes, &parse.StringNode{NodeType: parse.NodeString, Pos: pos, Quoted: strconv.Quote(arg), Text: arg})
	}
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: nodes}
}

func pipeline(command *parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{command}}
}

func action(command *parse.CommandNode) parse.Node {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: command.Pos, Pipe: pipeline(command)}
}
