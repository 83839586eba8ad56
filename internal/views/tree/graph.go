package tree

import (
	"fmt"
	"strings"

	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/store"
)

// A notation is a language for graphs. Its fields are formats, and arrows point the way that time goes.
type notation struct {
	start, end               string
	startCluster, endCluster string
	node, colour             string
	owns, precedes           string
	// newline separates the lines of a label, and escape makes any text fit for one.
	newline string
	escape  func(string) string
}

var mermaid = notation{
	start: "flowchart LR\n", startCluster: "  subgraph cluster_%d[\"%s\"]\n", endCluster: "  end\n",
	node: "    n%d[\"%s\"]\n", colour: "    style n%d stroke:%s,stroke-width:3px\n",
	owns: "    n%d --> n%d\n", precedes: "    n%d -.-> n%d\n", newline: "<br>",
	escape: strings.NewReplacer("#", "#35;", `"`, "#34;", "<", "#60;", ">", "#62;", "&", "#38;", "`", "#96;", "*", "#42;",
		"%", "#37;").Replace,
}

var dot = notation{
	start: "digraph flux {\n  rankdir=LR\n  node [shape=box]\n", end: "}\n",
	startCluster: "  subgraph cluster_%d {\n    label=\"%s\"\n", endCluster: "  }\n",
	node: "    n%d [label=\"%s\"]\n", colour: "    n%d [color=%s, penwidth=3]\n",
	owns: "    n%d -> n%d\n", precedes: "    n%d -> n%d [style=dashed]\n", newline: `\n`,
	escape: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
}

const absent = "absent"

var colours = map[string]string{
	string(store.Degraded): "red", absent: "red", string(store.Pending): "orange",
	string(store.Suspended): "gray", string(store.Unknown): "gray",
}

// A drawing numbers the nodes of all clusters.
type drawing struct {
	notation
	out     *strings.Builder
	count   int
	numbers map[manifest.ID]int
	order   []*node
}

func (n notation) graph(forests []Forest) string {
	out := &strings.Builder{}
	d := &drawing{notation: n, out: out}
	out.WriteString(d.start)
	for i, f := range forests {
		fmt.Fprintf(out, d.startCluster, i, d.escape(terminal.Line(f.Name)))
		d.numbers, d.order = map[manifest.ID]int{}, nil
		for _, root := range f.roots {
			d.draw(root)
		}
		for _, waiter := range d.order {
			for _, id := range waiter.dependsOn {
				if _, drawn := d.numbers[id]; !drawn && len(f.Store.Claims(store.Key{ID: id})) == 0 {
					d.numbers[id] = d.draw(&node{id: id, state: absent})
				} else if !drawn {
					d.numbers[id] = d.draw(&node{id: id})
				}
				fmt.Fprintf(out, d.precedes, d.numbers[id], d.numbers[waiter.id])
			}
		}
		out.WriteString(d.endCluster)
	}
	out.WriteString(d.end)
	return out.String()
}

// draw writes a node and all below it, and returns its number.
func (d *drawing) draw(n *node) int {
	d.count++
	number := d.count
	label := d.escape(terminal.Line(n.id.Kind)) + d.newline + d.escape(terminal.Line(n.id.NamespacedName()))
	if n.state != "" {
		d.numbers[n.id], d.order, label = number, append(d.order, n), label+d.newline+n.state
	}
	fmt.Fprintf(d.out, d.node, number, label)
	if colour := colours[n.state]; colour != "" {
		fmt.Fprintf(d.out, d.colour, number, colour)
	}
	for _, child := range n.children {
		fmt.Fprintf(d.out, d.owns, number, d.draw(child))
	}
	return number
}
