package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"

	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// The labels or annotations with which an object asks its controller for something.
const (
	kustomizePrefix = "kustomize.toolkit.fluxcd.io/"
	operatorPrefix  = manifest.OperatorGroup + "/"
	resourcePolicy  = "helm.sh/resource-policy"
)

// A fate is what becomes of an object that its owner no longer applies.
type fate struct {
	deleted bool
	// why follows "would be deleted" or "would be left behind".
	why string
	// hint says how to keep one that would be deleted.
	hint string
}

// marked reports whether an object has a label or an annotation, in any letter case, as Flux reads them.
func marked(o *manifest.Object, key, value string) bool {
	return strings.EqualFold(o.Annotations()[key], value) || strings.EqualFold(o.Labels()[key], value)
}

// fateOf is for an item of Before that After lacks.
func (c *comparison) fateOf(it item) fate {
	own := c.ownFate(it)
	if own.deleted || it.owner.Target != "" {
		return own
	}
	// Kubernetes deletes it with its namespace or its definition, whatever it asks of Flux.
	for _, p := range c.foundations() {
		d := p.before.Defines
		if (p.before.ID == manifest.Namespace.Named("", it.ID.Namespace) || d != nil && it.ID.Is(manifest.GroupKind{Group: d.Group, Kind: d.Kind})) &&
			c.ownFate(p.before).deleted {
			return fate{true, "with " + c.name(p.before.Object).String(), "keep that first"}
		}
	}
	return own
}

// foundations returns the namespaces and CRDs that the hub loses.
func (c *comparison) foundations() []pair {
	if c.lost == nil {
		c.lost = slices.DeleteFunc(slices.Clone(c.pairs), func(p pair) bool {
			return p.after.exists() || p.before.owner.Target != "" || !p.before.ID.Is(manifest.Namespace) && p.before.Defines == nil
		})
	}
	return c.lost
}

// ownFate says what the owner of an item does with it.
func (c *comparison) ownFate(it item) fate {
	if owner := c.After.Unit(it.owner.ID); owner != nil {
		return c.collect(it, owner.Object, false)
	}
	name := c.unitName(it.owner).String()
	switch {
	case !c.ownerFate(it.owner).deleted:
		return fate{why: "with " + name}
	case it.owner.Status.State == store.Suspended:
		return fate{why: "because " + name + " is suspended when it is deleted"}
	}
	return c.collect(it, it.owner.Object, true)
}

// ownerFate is the fate of a Flux object that After lacks. A root has nobody to delete it.
func (c *comparison) ownerFate(u *scheduler.Unit) fate {
	f, known := c.fates[u.ID]
	if parent := c.Before.Unit(u.Parent); !known && parent != nil {
		c.fates[u.ID] = fate{} // for owners that apply one another
		f = c.fateOf(item{u.Object, parent})
		c.fates[u.ID] = f
	}
	return f
}

// collect is the garbage collection of an owner, which is final if the owner is itself being deleted.
func (c *comparison) collect(it item, owner *manifest.Object, final bool) fate {
	name := c.name(owner).String()
	var keepers [][2]string
	switch owner.ID.GroupKind() {
	case manifest.HelmRelease:
		if it.Annotations()[helm.ReleaseNameAnnotation] == "" {
			return fate{why: "because Helm does not track hooks, crds/ and the namespaces that it creates"}
		}
		keepers = [][2]string{{resourcePolicy, "keep"}}
	case manifest.Kustomization:
		switch policy := cmp.Or(manifest.Field[string](owner.Content(), "spec", "deletionPolicy"), kustomizev1.DeletionPolicyMirrorPrune); {
		case final && policy == kustomizev1.DeletionPolicyOrphan:
			return fate{why: "because " + name + " has deletionPolicy: Orphan"}
		case (!final || policy == kustomizev1.DeletionPolicyMirrorPrune) && !manifest.Field[bool](owner.Content(), "spec", "prune"):
			return fate{why: "because " + name + " has prune: false"}
		}
		keepers = [][2]string{{kustomizePrefix + "prune", "disabled"}, {kustomizePrefix + "reconcile", "disabled"}, {kustomizePrefix + "ssa", "Ignore"}}
	case manifest.ResourceSet, manifest.FluxInstance:
		keepers = [][2]string{{operatorPrefix + "prune", "disabled"}}
	default:
		return fate{deleted: true, why: "by " + name}
	}
	for _, keeper := range keepers {
		// Helm reads no labels.
		if marked(it.Object, keeper[0], keeper[1]) && (keeper[0] != resourcePolicy || it.Annotations()[resourcePolicy] != "") {
			return fate{why: fmt.Sprintf("because of %s: %s", keeper[0], keeper[1])}
		}
	}
	f := fate{deleted: true, why: "by " + name}
	f.hint = fmt.Sprintf("to retain it, first merge a change that gives it the annotation %s: %s", keepers[0][0], keepers[0][1])
	if final {
		f.why = "with " + name
	}
	return f
}
