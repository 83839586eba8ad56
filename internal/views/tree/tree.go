// Package tree draws who owns and who waits for whom, in the order in which a
// fresh cluster gets there. Call [Write].
package tree

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/ordering"
	"flate/internal/diag/terminal"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/views/format"
)

// Formats holds the ways to draw the forests of [Grow].
var Formats = format.Table[[]Forest]{
	format.Text("text", text),
	format.Text("mermaid", mermaid.graph),
	format.Text("dot", dot.graph),
}

// A node is an object, with those that it applies.
type node struct {
	id manifest.ID
	// state is empty for an object without a controller.
	state     string
	target    string
	rank      int
	dependsOn []manifest.ID
	children  []*node
}

// A Forest holds the roots of one cluster.
type Forest struct {
	*simulate.Cluster
	roots []*node
}

// Grow returns a forest for each cluster of a result. With all it holds every applied object, and not only Flux's.
func Grow(result *simulate.Result, all bool) []Forest {
	forests := make([]Forest, len(result.Clusters))
	for i, c := range result.Clusters {
		forests[i] = grow(c, all)
	}
	return forests
}

func grow(c *simulate.Cluster, all bool) Forest {
	order, f := ordering.New(c.Result), Forest{Cluster: c}
	listed := map[*scheduler.Unit]bool{}
	for _, u := range c.Listed() {
		listed[u] = !u.ID.Is(manifest.HelmChart) || !u.Parent.Is(manifest.HelmRelease)
	}
	nodes := map[manifest.ID]*node{}
	for u := range c.Walk() {
		if !listed[u] {
			continue
		}
		n := &node{
			id: u.ID, state: string(u.Status.State), target: u.Target, rank: order.Rank(u.ID),
			dependsOn: ordering.DependsOn(u),
		}
		if parent := nodes[u.Parent]; parent != nil {
			parent.children = append(parent.children, n)
		} else {
			f.roots = append(f.roots, n)
		}
		nodes[u.ID] = n
		for _, o := range u.Children {
			// What is applied to another cluster is not reconciled here, even if it is Flux's.
			if o.Role.Printed() && (all && !listed[c.Unit(o.ID)] || u.Target != "" && (all || o.ID.IsFlux())) {
				n.children = append(n.children, &node{id: o.ID})
			}
		}
	}
	byRank := func(a, b *node) int { return cmp.Compare(a.rank, b.rank) }
	for _, n := range nodes {
		slices.SortStableFunc(n.children, byRank)
	}
	slices.SortStableFunc(f.roots, byRank)
	return f
}

func text(forests []Forest) string {
	out := &strings.Builder{}
	var draw func(n *node, branch, indent string)
	draw = func(n *node, branch, indent string) {
		out.WriteString(branch + terminal.Line(n.label()) + "\n")
		for i, child := range n.children {
			if i < len(n.children)-1 {
				draw(child, indent+"├── ", indent+"│   ")
			} else {
				draw(child, indent+"└── ", indent+"    ")
			}
		}
	}
	for i, f := range forests {
		if i > 0 {
			out.WriteString("\n")
		}
		if len(forests) > 1 {
			fmt.Fprintf(out, "cluster %s\n", terminal.Line(f.Name))
		}
		for _, root := range f.roots {
			draw(root, "", "")
		}
	}
	return out.String()
}

func (n *node) label() string {
	text := n.id.String()
	if n.state != "" {
		text += "  " + n.state
	}
	if n.target != "" {
		text += "  on " + n.target
	}
	var names []string
	for _, id := range n.dependsOn {
		if id.Kind == n.id.Kind {
			names = append(names, id.NamespacedName())
		} else {
			names = append(names, id.String())
		}
	}
	if names != nil {
		text += "  after " + strings.Join(names, ", ")
	}
	return text
}
