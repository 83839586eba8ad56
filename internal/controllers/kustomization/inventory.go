package kustomization

import (
	"slices"
	"strings"

	api "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"flate/internal/manifest"
	"flate/internal/reconcile/apply"
	"flate/internal/scheduler"
	"flate/internal/store"
)

var (
	pruneDisabled = apply.Mark{Key: group + "/prune", Value: "disabled"}
	ifNotPresent  = apply.Mark{Key: group + "/ssa", Value: "IfNotPresent"}
	// leaveAlone holds the marks under which an object is neither applied nor pruned.
	leaveAlone = []apply.Mark{{Key: group + "/reconcile", Value: "disabled"}, {Key: group + "/ssa", Value: "Ignore"}}
)

func (k *reconciliation) inventory() apply.Inventory {
	return apply.Inventory{
		Applier: k.Applier, Owner: k.object.ID, As: k.client(), Labels: group,
		Keep:  append([]apply.Mark{pruneDisabled}, leaveAlone...),
		Force: apply.Mark{Key: group + "/force", Value: "enabled"}, ForceAll: k.spec.Force,
	}
}

func (k *reconciliation) prune(enabled bool) scheduler.Prune {
	if !enabled {
		return apply.Leave("because it has prune: false")
	}
	return k.inventory().Prune
}

// Finalize implements [scheduler.Binding.Finalize].
func (c *Controller) Finalize(object *manifest.Object, r *store.Reader) scheduler.Outcome {
	k, _ := c.read(object) // a spec that cannot be read prunes nothing
	prune := k.prune(k.spec.Prune)
	switch k.spec.DeletionPolicy {
	case api.DeletionPolicyOrphan:
		prune = apply.Leave("because it has deletionPolicy: Orphan")
	case api.DeletionPolicyDelete, api.DeletionPolicyWaitForTermination:
		prune = k.prune(true)
	}
	return apply.Finalize(r, k.client(), k.spec.Suspend, prune)
}

// unapplied holds what a Kustomization does not send as it was built.
type unapplied struct {
	// kept holds its earlier versions of the objects that it leaves alone, which stay in its inventory.
	kept    []*manifest.Object
	skipped []scheduler.Skip
}

// sift returns the objects to send (ks-ssa-annotations, merge-ssa-ignore, merge-ignore-rules).
func (k *reconciliation) sift(r *store.Reader, objects []*manifest.Object) (send []*manifest.Object, left unapplied) {
	for _, o := range k.Applier.Scope(r, objects) {
		own, live := r.Own(o.ID), r.Live(o.ID)
		setting := k.skippedBy(r, o, live)
		switch {
		case setting == "":
			send = append(send, k.keepIgnored(r, o, live))
		case own == nil:
		case own.JSON() == o.JSON():
			left.kept = append(left.kept, own)
		default:
			left.kept, left.skipped = append(left.kept, own), append(left.skipped, scheduler.Skip{Object: o, Setting: setting})
		}
	}
	return send, left
}

// skippedBy returns the mark under which Flux leaves an object alone, or "".
func (k *reconciliation) skippedBy(r *store.Reader, o, live *manifest.Object) string {
	i := slices.IndexFunc(leaveAlone, func(mark apply.Mark) bool { return mark.On(o) || k.Applier.OnLive(r, mark, live) })
	if i >= 0 {
		return leaveAlone[i].String()
	}
	if ifNotPresent.On(o) {
		if present, found := r.WithoutOwn().Get(o.ID); found && present.Role != manifest.Promised {
			return ifNotPresent.String()
		}
	}
	return ""
}

// keepIgnored gives the fields of an object that spec.ignore names the values that they have in the cluster.
func (k *reconciliation) keepIgnored(r *store.Reader, o, live *manifest.Object) *manifest.Object {
	if live == nil || len(k.spec.Ignore) == 0 || live.JSON() == o.JSON() {
		return o
	}
	stored := k.Applier.Server.Stored(r, live)
	edited, _ := o.Edit(func(content map[string]any) { // it gains only what was content
		for _, rule := range k.spec.Ignore {
			if !selects(rule, content) {
				continue
			}
			for _, path := range rule.Paths {
				copyField(path, stored, content)
			}
		}
	})
	edited.Secrets = slices.Concat(o.Secrets, live.Secrets)
	return edited
}

func selects(rule api.IgnoreRule, content map[string]any) bool {
	t := rule.Target
	if t == nil {
		return true
	}
	selector, err := jsondiff.NewSelectorRegex(&jsondiff.Selector{
		Group: t.Group, Version: t.Version, Kind: t.Kind, Name: t.Name, Namespace: t.Namespace,
		AnnotationSelector: t.AnnotationSelector, LabelSelector: t.LabelSelector,
	})
	return err == nil && selector.MatchUnstructured(&unstructured.Unstructured{Object: content})
}

// copyField makes the field at a JSON pointer what it is in from, if to has it.
func copyField(path string, from, to map[string]any) {
	pointer, err := jsonpointer.New(path)
	if err == nil {
		_, _, err = pointer.Get(to)
	}
	tokens := pointer.DecodedTokens()
	if err != nil || len(tokens) == 0 {
		return
	}
	if value, _, err := pointer.Get(from); err == nil {
		_, _ = pointer.Set(to, value) // it has the field
		return
	}
	parent, _ := jsonpointer.New(path[:strings.LastIndex(path, "/")]) // the start of a valid one
	holder, _, _ := parent.Get(to)
	if fields, isMap := holder.(map[string]any); isMap {
		delete(fields, tokens[len(tokens)-1])
	}
}
