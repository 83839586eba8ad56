package diff

import (
	"cmp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"flate/internal/apiserver/admission"
	"flate/internal/apiserver/kinds"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/scheduler"
	"flate/internal/store"
)

func (c *comparison) danger(code string, about manifest.ID, owner *scheduler.Unit, message, hint string) {
	c.review.Dangers = append(c.review.Dangers, Finding{code, about, message, hint, c.scope(owner)})
}

func (c *comparison) note(code string, about manifest.ID, owner *scheduler.Unit, message, hint string) {
	c.review.Notes = append(c.review.Notes, Finding{code, about, message, hint, c.scope(owner)})
}

// remark adds to a change what its edits do not say.
func (c *comparison) remark(p pair, change Change) Change {
	var remarks []string
	if u := c.After.Unit(p.latest().ID); u != nil && u.ID.IsFlux() && p.after.exists() && p.after.owner.Target == "" {
		change.State = u.Status.State
	}
	switch holder := c.holder(p.latest().owner.ID); {
	case holder != nil:
		remarks = append(remarks, "held back while "+c.unitName(holder).String()+" is suspended")
	case p.after.exists():
	case c.fateOf(p.before).deleted:
		change.State, remarks = Deleted, append(remarks, "pruned")
	default:
		remarks = append(remarks, "left behind")
	}
	if p.moved() {
		remarks = append(remarks, "moved from "+change.PreviousOwner.String())
	} else if len(change.Edits) == 0 {
		remarks = append(remarks, "only masked values change")
	}
	if p.both() && p.after.Seeded {
		remarks = append(remarks, "holds random values")
	}
	change.Remark = strings.Join(remarks, "; ")
	return change
}

// holder returns the suspended Flux object that keeps an owner's changes from
// the cluster: the owner, or one above it that would have to change it first.
func (c *comparison) holder(owner manifest.ID) *scheduler.Unit {
	side := c.After
	if side.Unit(owner) == nil {
		side = c.Before
	}
	for _, id := range slices.Backward(append(side.Owners(owner), owner)) {
		before, after := c.Before.Unit(id), c.After.Unit(id)
		if after != nil && after.Status.State == store.Suspended {
			return after
		}
		if before != nil && after != nil && before.Object.JSON() == after.Object.JSON() {
			break
		}
	}
	return nil
}

func (c *comparison) suspended(u *scheduler.Unit) {
	c.danger(DangerSuspended, c.unitName(u), nil, "is suspended, so nothing would happen until it is resumed", "")
}

// judge adds the dangers and notes of a pair. One that is not visible may still restart.
func (c *comparison) judge(p pair, change Change, visible bool) {
	owner := p.latest().owner
	if holder := c.holder(owner.ID); holder != nil {
		if visible {
			c.suspended(holder)
		}
		return
	}
	switch {
	case !p.before.exists():
	case !p.after.exists():
		c.judgeRemoval(p.before, change.Object)
	case c.reinstalled[p.before.owner.ID] && c.collect(p.before, p.before.owner.Object, true).deleted:
		if holdsData(p.before.Object) {
			c.danger(DangerDataLoss, change.Object, owner, "would be deleted and made anew when "+c.unitName(p.before.owner).String()+" is uninstalled",
				c.collect(p.before, p.before.owner.Object, true).hint)
		}
	case p.renamed():
		if f := c.fateOf(p.before); !f.deleted {
			c.note(NoteLeftBehind, change.Object, owner, "would leave an old version behind "+f.why, "")
		}
	default:
		c.judgeUpdate(p, change.Object)
	}
}

func (c *comparison) judgeRemoval(it item, name manifest.ID) {
	if f := c.fateOf(it); !f.deleted {
		c.note(NoteLeftBehind, name, it.owner, "would be left behind "+f.why, "")
	} else if holdsData(it.Object) {
		c.danger(DangerDataLoss, name, it.owner, "holds data and would be deleted "+f.why, f.hint)
	}
}

func (c *comparison) judgeUpdate(p pair, name manifest.ID) {
	owner := p.after.owner
	if before, after := c.Before.Unit(p.before.ID), c.After.Unit(p.after.ID); owner.Target == "" && before != nil && after != nil &&
		before.Status.State == store.Suspended && after.Status.State == store.Suspended && !equal(p.before.Content()["spec"], p.after.Content()["spec"]) {
		c.suspended(after)
	}
	if p.moved() && (holdsData(p.before.Object) || p.before.ID.Is(manifest.HelmRelease) || p.before.ID.Is(manifest.Kustomization)) && !c.stillApplies(p.before) {
		if f := c.ownFate(p.before); f.deleted {
			c.note(NoteMoved, name, owner, "could be deleted "+f.why+" before its new owner takes it over", f.hint)
		}
	}
	if policy := skippedBy(p.after); policy != "" {
		c.note(NoteNotApplied, name, owner, "would not be updated, because of "+policy, "")
		return
	}
	if refusals := c.refusedUpdates(p); len(refusals) > 0 {
		c.judgeImmutable(p, name, refusals)
	} else if restarts(p) {
		c.note(NoteRestart, name, owner, "would restart", "")
	}
}

// stillApplies reports whether the owner that an item had goes on applying it beside another.
func (c *comparison) stillApplies(it item) bool {
	owner := c.After.Unit(it.owner.ID)
	return owner != nil && slices.ContainsFunc(owner.Children, func(o *manifest.Object) bool { return o.ID == it.ID })
}

// skippedBy returns the policy under which an owner leaves an existing object alone, or "".
func skippedBy(it item) string {
	if it.owner.ID.Is(manifest.HelmRelease) && it.Defines != nil && it.Annotations()[helm.ReleaseNameAnnotation] == "" {
		policy := cmp.Or(manifest.Field[string](it.owner.Object.Content(), "spec", "upgrade", "crds"), string(helmv2.Create))
		if policy == string(helmv2.Skip) || policy == string(helmv2.Create) && clientSide(it.owner) {
			return "spec.upgrade.crds: " + policy
		}
	}
	for _, policy := range [][2]string{{"ssa", "IfNotPresent"}, {"ssa", "Ignore"}, {"reconcile", "disabled"}} {
		if it.owner.ID.Is(manifest.Kustomization) && marked(it.Object, kustomizePrefix+policy[0], policy[1]) {
			return kustomizePrefix + policy[0] + ": " + policy[1]
		}
	}
	return ""
}

// refusedUpdates returns the API server's objections to an update.
func (c *comparison) refusedUpdates(p pair) []diag.Diagnostic {
	if p.after.Annotations()["helm.sh/hook"] != "" && p.after.owner.ID.Is(manifest.HelmRelease) {
		return nil // a hook is made anew each time
	}
	cluster := c.After.Store.Reader(manifest.ID{}).In(p.after.owner.Target)
	refusals := admission.Immutable(p.before.Object, p.after.Object, kinds.Definition(cluster, p.after.ID.GroupKind()))
	return append(refusals, liveRefusals(p, cluster)...)
}

func (c *comparison) judgeImmutable(p pair, name manifest.ID, refusals []diag.Diagnostic) {
	var reasons []string
	for _, refusal := range refusals {
		reason := strings.Replace(refusal.Message, ": Forbidden: field is immutable", " is immutable", 1)
		reasons = append(reasons, c.mask(nil, p.before.Object, p.after.Object).Text(reason))
	}
	owner, why := p.after.owner, ": "+strings.Join(reasons, "; ")
	forced, hint := false, "give it another name, or delete it by hand when the change is merged"
	for kind, prefix := range map[manifest.GroupKind]string{manifest.Kustomization: kustomizePrefix, manifest.ResourceSet: operatorPrefix} {
		if owner.ID.Is(kind) {
			forced = marked(p.after.Object, prefix+"force", "enabled") || manifest.Field[bool](owner.Object.Content(), "spec", "force") ||
				kind == manifest.ResourceSet && marked(owner.Object, prefix+"force", "enabled")
			if !holdsData(p.after.Object) {
				hint = "to have Flux delete it and make it anew, give it the annotation " + prefix + "force: enabled"
			}
		}
	}
	switch {
	case !forced:
		c.danger(DangerImmutable, name, owner, "cannot be updated, so "+c.unitName(owner).String()+" would fail"+why, hint)
	case holdsData(p.before.Object):
		c.danger(DangerDataLoss, name, owner, "holds data and would be deleted and made anew, because its update is forced"+why, "undo the change, or remove force")
	default:
		c.note(NoteRecreated, name, owner, "would be deleted and made anew, because its update is forced"+why, "")
	}
}
