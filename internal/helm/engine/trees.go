package engine

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template/parse"
)

// inlineName is Helm's name for the set of templates and for the text of a tpl.
const inlineName = "gotpl"

// Trees keeps parsed templates for the releases of one chart. It is safe for
// concurrent use, and the zero value is ready.
type Trees struct {
	mu     sync.Mutex
	parsed map[source]func() (*parsed, error)
}

type source struct{ name, text string }

// parsed is one text's templates: itself and those it defines. Running a
// template never changes its tree.
type parsed struct {
	trees     map[string]*parse.Tree
	listsAPIs bool // .APIVersions is used other than through Has
}

func (t *Trees) parse(name, text string) (*parsed, error) {
	t.mu.Lock()
	result, ok := t.parsed[source{name, text}]
	if !ok {
		if t.parsed == nil {
			t.parsed = map[source]func() (*parsed, error){}
		}
		result = sync.OnceValues(func() (*parsed, error) { return parseText(name, text) })
		t.parsed[source{name, text}] = result
	}
	t.mu.Unlock()
	return result()
}

// funcNames holds every function that a template may call.
var funcNames = sync.OnceValue(func() map[string]any {
	names := map[string]any(maps.Clone(pureFuncs()))
	maps.Copy(names, new(dice).funcs())
	for name := range strings.FieldsSeq("include tpl lookup and or not call index len eq ne lt le gt ge") {
		names[name] = true
	}
	return names
})

func parseText(name, text string) (*parsed, error) {
	if len(text) > maxTemplateSize {
		return nil, &Error{File: name, Message: errTemplateSize.Error(), cause: errTemplateSize}
	}
	trees, err := parse.Parse(name, text, "", "", funcNames())
	if err != nil {
		return nil, parseError(err, name)
	}
	var w walker
	for _, tree := range trees {
		w.list(tree.Root)
	}
	if w.tooDeep {
		return nil, &Error{File: name, Message: errNesting.Error(), cause: errNesting}
	}
	return &parsed{trees: trees, listsAPIs: w.listsAPIs}, nil
}

// A walker plants the meter's signals in a tree, and notes how it uses
// .APIVersions.
type walker struct {
	depth              int
	tooDeep, listsAPIs bool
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
		if last := n.Pipe.Cmds[len(n.Pipe.Cmds)-1]; len(n.Pipe.Decl) == 0 && !givesText(last) {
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
		w.branch(&n.BranchNode)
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
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			w.node(arg)
		}
	}
	guardComparisons(pipe)
	w.depth--
}

func guardCommand(pos parse.Pos, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: append([]parse.Node{parse.NewIdentifier(guardName).SetPos(pos)}, args...)}
}

func callee(command *parse.CommandNode) string {
	if identifier, ok := command.Args[0].(*parse.IdentifierNode); ok {
		return identifier.Ident
	}
	return ""
}

// givesText reports whether a command calls a function that returns a string.
func givesText(command *parse.CommandNode) bool {
	name := callee(command)
	fn, ok := pureFuncs()[name]
	return name == "include" || name == "tpl" || ok && reflect.TypeOf(fn).Out(0).Kind() == reflect.String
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
			command.Args[j] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: pos, Cmds: []*parse.CommandNode{guardCommand(pos, command.Args[j])}}
		}
		if i > 0 {
			pipe.Cmds = slices.Insert(pipe.Cmds, i, guardCommand(command.Pos))
		}
	}
}

func (w *walker) fields(names []string) {
	if len(names) > 0 && names[len(names)-1] == "APIVersions" {
		w.listsAPIs = true
	}
}
