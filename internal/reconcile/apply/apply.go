// Package apply sends rendered objects to the simulated API server as Flux
// does: in stages, each of which is admitted as a whole or not at all.
package apply

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/apiserver/admission"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// An Applier is shared by the controllers of one cluster.
type Applier struct {
	Server *admission.Server
	// Admit is set in a run in which the server judges objects. Otherwise it takes them all.
	Admit bool
	// Refusals holds those that are known beforehand. It may be nil.
	Refusals Refusals
}

// Refusals holds what Kyverno or a catalogue of schemas has refused, by target and content.
type Refusals map[[2]string][]diag.Diagnostic

// Add notes a refusal of d.Object.
func (r Refusals) Add(target string, d diag.Diagnostic) {
	key := [2]string{target, d.Object.JSON()}
	if !slices.ContainsFunc(r[key], func(other diag.Diagnostic) bool { return other.Message == d.Message }) {
		r[key] = append(r[key], d)
	}
}

func (r Refusals) of(target string, objects []*manifest.Object) (found []diag.Diagnostic) {
	if len(r) == 0 {
		return nil
	}
	for _, o := range objects {
		for _, d := range r[[2]string{target, o.JSON()}] {
			d.Object = o
			found = append(found, d)
		}
	}
	return found
}

// A Result says what became of some objects.
type Result struct {
	// Applied holds those that were stored, in their original order.
	Applied  []*manifest.Object
	Refusals []diag.Diagnostic
	Warnings []diag.Diagnostic
}

// Failure returns the status of a controller whose objects were refused.
func (res Result) Failure(reason string) store.Status {
	first := res.Refusals[0]
	status := store.Fail(reason, "%s was refused: %s", first.Subject(), first.Message)
	if more := len(res.Refusals) - 1; more > 0 {
		status.Message += fmt.Sprintf(" (and %d more)", more)
	}
	status.Causes = res.Refusals
	return status
}

// Each applies every object that is admitted, whatever happens to the others.
// Objects of a cluster-scoped kind lose their namespace.
func (a *Applier) Each(r *store.Reader, request admission.Request, objects []*manifest.Object) Result {
	res := Result{Applied: a.Scope(r, objects)}
	for i, o := range res.Applied {
		res.Applied[i] = request.Sent(o, live(r, request, o))
	}
	var found []diag.Diagnostic
	if a.Admit && len(objects) > 0 {
		found = append(a.Server.Admit(r, request, res.Applied), a.Refusals.of(r.Target(), res.Applied)...)
	} else if len(objects) > 0 {
		a.Server.Mutate(r, request, res.Applied)
	}
	refused := map[manifest.ID]bool{}
	for _, d := range found {
		if d.Severity == diag.Error {
			res.Refusals, refused[d.Subject()] = append(res.Refusals, d), true
		} else {
			res.Warnings = append(res.Warnings, d)
		}
	}
	res.Applied = slices.DeleteFunc(res.Applied, func(o *manifest.Object) bool { return refused[o.ID] })
	for i, o := range res.Applied {
		res.Applied[i] = a.stored(r, o)
	}
	return res
}

// live returns the object that an apply lands on, or nil if it creates one.
func live(r *store.Reader, request admission.Request, o *manifest.Object) *manifest.Object {
	if request.Manager == admission.HelmManager && o.IsHook() {
		return nil // Helm deletes what stands in the place of a hook
	}
	found := r.Live(o.ID)
	if r.Own(o.ID) != nil {
		return found
	}
	if rival := r.Rival(o.ID); rival != nil {
		// The rival may in turn have landed on this object. Cutting that off keeps the chain finite.
		cut := *rival
		cut.Over = found
		return &cut
	}
	return found
}

// stored returns what stands after an apply. One that changes nothing leaves the owner's
// earlier version. Flux does not even send it, unless it is Helm's.
func (a *Applier) stored(r *store.Reader, sent *manifest.Object) *manifest.Object {
	old := r.Own(sent.ID)
	switch {
	case old == nil || old != sent.Over:
	case old.JSON() == sent.JSON() && old.Mutation == nil && sent.Mutation == nil:
		sent = new(*sent)
		sent.Over = old.Over
	case (sent.Manager != admission.HelmManager || old.JSON() == sent.JSON()) && a.Server.Same(r, old, sent):
		origin := sent.Origin
		sent = new(*old)
		sent.Origin = origin
	}
	return sent
}

// Scope returns a new slice in which cluster-scoped objects have no namespace.
func (a *Applier) Scope(r *store.Reader, objects []*manifest.Object) []*manifest.Object {
	scoped := slices.Clone(objects)
	clusterWide := map[store.Type]bool{}
	for i, o := range scoped {
		if o.ID.Namespace == "" {
			continue
		}
		kind := store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}
		drop, seen := clusterWide[kind]
		if !seen {
			namespaced, known := a.Server.Kinds.Namespaced(r, kind.APIVersion, kind.Kind)
			drop = known && !namespaced
			clusterWide[kind] = drop
		}
		if drop {
			// Removing a field from valid content cannot fail.
			scoped[i], _ = o.Edit(func(content map[string]any) {
				delete(manifest.Field[map[string]any](content, "metadata"), "namespace")
			})
		}
	}
	return scoped
}

// Staged applies objects in Flux's stages: CRDs, Namespaces, ClusterRoles and lately CSIDrivers;
// kinds that end in "Class"; the kinds in custom; the rest. One refusal keeps
// its whole stage and the later ones out.
func (a *Applier) Staged(
	r *store.Reader, request admission.Request, objects []*manifest.Object, custom []manifest.GroupKind,
) Result {
	var stages [4][]*manifest.Object
	var positions [4][]int
	for i, o := range objects {
		stage := a.stageOf(o.ID, custom)
		stages[stage], positions[stage] = append(stages[stage], o), append(positions[stage], i)
	}
	var res Result
	applied := make([]*manifest.Object, len(objects))
	for i, stage := range stages {
		if len(stage) == 0 {
			continue
		}
		part := a.Each(r, request, stage)
		res.Warnings = append(res.Warnings, part.Warnings...)
		res.Refusals = part.Refusals
		if len(res.Refusals) > 0 {
			break
		}
		for j, o := range part.Applied {
			applied[positions[i][j]] = o
		}
		if i < len(stages)-1 {
			r = r.With(part.Applied)
		}
	}
	res.Applied = slices.DeleteFunc(applied, func(o *manifest.Object) bool { return o == nil })
	return res
}

func (a *Applier) stageOf(id manifest.ID, custom []manifest.GroupKind) int {
	switch {
	case id.Is(manifest.CRD), id.Is(manifest.Namespace), id.Kind == "ClusterRole" && id.Group == "rbac.authorization.k8s.io":
		return 0
	case id.Kind == "CSIDriver" && id.Group == "storage.k8s.io" && a.Server.Facts.Has(facts.EarlyCSIDrivers):
		return 0
	case strings.HasSuffix(id.Kind, "Class"):
		return 1
	case slices.Contains(custom, id.GroupKind()):
		return 2
	}
	return 3
}
