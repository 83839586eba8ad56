package simulate

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/helm/chart"
	"flate/internal/scheduler"
	"flate/internal/simulate/discovery"
	"flate/internal/store"
)

// A Result is what Flux would make of one state of a repository. Nothing changes it any more.
type Result struct {
	Checkout *checkout.Checkout
	// Clusters is in the order of [Options.Entries].
	Clusters []*Cluster
	// Baseline is set for a merge. Its clusters are the [Cluster.Before] of these, and those that the change removes.
	Baseline *Result
	// Changes is set for a merge that was reviewed. It is never masked.
	Changes []*Change

	// unmasked is set in a result that [Result.Masked] has made.
	unmasked *Result
}

// A Cluster is the fixed point of one entry point.
type Cluster struct {
	*scheduler.Result

	// Name tells it from the others, and Path is its entry point in the checkout.
	Name, Path string
	Facts      facts.Facts
	Kinds      *kinds.Catalog
	// Charts loads those of the releases.
	Charts *chart.Library
	// Server tells how objects are stored, whether or not it judged them.
	Server *admission.Server
	// Root is the Kustomization that Flux starts from, and RootSource its source.
	Root, RootSource manifest.ID
	// Admitted tells whether the API server judged the objects.
	Admitted bool
	// Assumptions holds a phrase for each thing that neither the tree nor the user said.
	Assumptions []string
	// Diagnostics holds the findings that no controller raised. An error among them fails the cluster.
	Diagnostics []diag.Diagnostic
	// Before is the running cluster that a change has landed on. It is nil for a first install.
	Before *Cluster

	// land runs the cluster again, with some units last.
	land func(ctx context.Context, last []manifest.ID) (*scheduler.Result, error)
	// assumed names the absent objects that were taken to exist because of [Settings.Assume].
	assumed []manifest.ID
	// suspendedMakers holds, for an absent object, the suspended one that would apply it.
	suspendedMakers map[manifest.ID]manifest.ID
	// promising holds the kinds that only a built-in rule reconciles.
	promising map[manifest.GroupKind]bool
	fetches   *fetches
	external  externalChecks
	// secretNames holds the IDs that a secret went into. unmasked is set in a masked cluster.
	secretNames *redact.Names
	unmasked    *Cluster
}

// Listed returns the units that get a verdict, by ID: Flux's objects, and those of the user's operators.
func (c *Cluster) Listed() []*scheduler.Unit {
	return slices.DeleteFunc(slices.Clone(c.Units), func(u *scheduler.Unit) bool { return c.promising[u.ID.GroupKind()] })
}

// Walk yields each unit once: an owner, and then what it applied, in that order.
func (c *Cluster) Walk() iter.Seq[*scheduler.Unit] {
	return func(yield func(*scheduler.Unit) bool) {
		seen := map[*scheduler.Unit]bool{}
		var visit func(u *scheduler.Unit) bool
		visit = func(u *scheduler.Unit) bool {
			if u == nil || seen[u] {
				return true
			}
			seen[u] = true
			return yield(u) && !slices.ContainsFunc(u.Children, func(o *manifest.Object) bool {
				child := c.Unit(o.ID)
				return child != nil && child.Parent == u.ID && !visit(child)
			})
		}
		roots := slices.DeleteFunc(slices.Clone(c.Units), func(u *scheduler.Unit) bool { return !u.Parent.IsZero() })
		for _, u := range slices.Concat([]*scheduler.Unit{c.Unit(c.Root)}, roots, c.Units) {
			if !visit(u) {
				return
			}
		}
	}
}

// Applied yields every object that Flux would apply with its owner, in the order
// of [Cluster.Walk]. An object with two owners comes once for each.
func (c *Cluster) Applied() iter.Seq2[*scheduler.Unit, *manifest.Object] {
	return func(yield func(*scheduler.Unit, *manifest.Object) bool) {
		for u := range c.Walk() {
			for _, o := range u.Children {
				if o.Role.Printed() && !yield(u, o) {
					return
				}
			}
		}
	}
}

// holdsNoFlux reports whether the root is all that there is of Flux.
func (c *Cluster) holdsNoFlux() bool {
	root := c.Unit(c.Root)
	if root == nil || root.Status.State != store.Ready || c.Before != nil && !c.Before.holdsNoFlux() {
		return false
	}
	for _, o := range c.Applied() {
		if o.ID.IsFlux() {
			return false
		}
	}
	return true
}

// A NoFluxError says that a path is no entry point and has none below it.
type NoFluxError struct {
	Dir string
	// Found holds the entry points elsewhere in the repository.
	Found []discovery.Entry
}

func (e *NoFluxError) Error() string {
	return fmt.Sprintf("no Flux objects in %s\n  hint: %s", e.Dir, whereElse(e.Dir, e.Found))
}

// whereElse tells someone who named dir where to start instead.
func whereElse(dir string, found []discovery.Entry) string {
	var dirs []string
	for _, entry := range found {
		if entry.Dir != dir {
			dirs = append(dirs, entry.Dir)
		}
	}
	if len(dirs) == 0 {
		return "name the directory that the root Kustomization builds, such as clusters/prod; " +
			"no cluster was found elsewhere in this repository"
	}
	return "clusters were found in " + strings.Join(dirs, ", ")
}
