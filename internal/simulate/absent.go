package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// explainAbsent gives each cause that waits for an absent object its likely fix.
// The object may come from a part of the tree that could not be rendered: the
// verdict is then unknown, for the cause and for what only it blocks.
func explainAbsent(c *Cluster) {
	var undecided, red []manifest.ID
	for _, u := range c.Causes() {
		absent := c.Absent(u)
		mayExist := len(absent) > 0
		for i, id := range absent {
			hint, isPossible := c.explainOne(id)
			mayExist = mayExist && isPossible
			if i < len(u.Status.Causes) {
				c.completeCause(&u.Status.Causes[i], u, id, hint)
			}
		}
		if mayExist {
			undecided = append(append(undecided, u.ID), u.Blocks...)
		} else if u.Status.Failed() {
			red = append(append(red, u.ID), u.Blocks...)
		}
	}
	for _, id := range undecided {
		if u := c.Unit(id); !slices.Contains(red, id) {
			u.Status = u.Status.Undecided()
			for i := range u.Status.Causes {
				u.Status.Causes[i].Severity = diag.Warning
			}
		}
	}
}

// explainOne returns the hint for an absent object, and whether a real cluster may well have it.
func (c *Cluster) explainOne(id manifest.ID) (hint string, mayExist bool) {
	if maker, found := c.suspendedMakers[id]; found {
		return fmt.Sprintf("it comes from %s, which may have applied it before it was suspended", maker), true
	}
	hint, nearMiss := c.hintAbsent(id)
	if maker := c.unrenderedMaker(id); maker != nil && !nearMiss {
		return fmt.Sprintf("it may come from %s, which could not be rendered", maker.ID), true
	}
	if other := c.unknownNamesake(id); other != nil && !nearMiss {
		return fmt.Sprintf("it may be %s, a part of whose name is not known offline", other.ID), true
	}
	return hint, false
}

// unknownNamesake returns an object whose ID is that of an absent one for some values of its placeholders, or nil.
func (c *Cluster) unknownNamesake(id manifest.ID) *manifest.Object {
	if c.Before != nil && !c.Before.makerOf(id).IsZero() {
		return nil // the change has removed it
	}
	found := c.Store.Reader(manifest.ID{}).List(id.GroupKind(), func(o *manifest.Object) bool {
		return placeholder.In(o.ID.NamespacedName()) &&
			placeholder.MayBe(o.ID.Namespace, id.Namespace) && placeholder.MayBe(o.ID.Name, id.Name)
	})
	if len(found) == 0 {
		return nil
	}
	return found[0]
}

func (c *Cluster) completeCause(cause *diag.Diagnostic, u *scheduler.Unit, absent manifest.ID, hint string) {
	if cause.Hint != "" {
		return
	}
	cause.Hint = hint
	if detail, ok := u.Detail.(*kustomization.Detail); ok && slices.Contains(detail.Missing, absent) {
		if wanted := c.wanted(absent); len(wanted) > 0 {
			cause.Message += "; variables in use: " + strings.Join(wanted, ", ")
		}
	}
}

// wanted returns the variables that the Kustomizations which miss an object use.
func (c *Cluster) wanted(absent manifest.ID) []string {
	var names []string
	for _, u := range c.Units {
		if detail, ok := u.Detail.(*kustomization.Detail); ok && slices.Contains(detail.Missing, absent) {
			names = append(names, detail.Wanted...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// hashLength is that of the suffix which kustomize's generators add to a name.
const hashLength = 10

// namesake describes an object that has the name of an absent one, but with a hash, in another namespace or of
// another kind. It also returns the names of the objects beside the absent one.
func (c *Cluster) namesake(id manifest.ID) (elsewhere string, siblings []string) {
	for _, key := range c.Store.Keys() {
		other := key.ID
		switch {
		case key.Target != "" || other == id || c.isAssumed(key):
		case other.GroupKind() == id.GroupKind() && other.Namespace == id.Namespace:
			siblings = append(siblings, other.Name)
			hash, isLonger := strings.CutPrefix(other.Name, id.Name+"-")
			if isLonger && len(hash) == hashLength && isData(id) {
				const fix = "set disableNameSuffixHash, or configure a nameReference"
				return fmt.Sprintf("%s has a generator's hash in its name: %s", other, fix), nil
			}
		case other.Name != id.Name || elsewhere != "":
		case other.GroupKind() == id.GroupKind():
			elsewhere = fmt.Sprintf("one of that name is rendered into namespace %q%s", other.Namespace, c.by(key))
		case other.Namespace == id.Namespace && areMistaken(id, other):
			elsewhere = fmt.Sprintf("one of that name is rendered with kind %s%s", other.Kind, c.by(key))
		}
	}
	return elsewhere, siblings
}

// hintAbsent returns the likely fix, and whether the tree has an object that was probably meant.
func (c *Cluster) hintAbsent(id manifest.ID) (hint string, near bool) {
	namesake, siblings := c.namesake(id)
	hint = cmp.Or(namesake, suggest.Hint(id.Name, siblings))
	if hint != "" {
		return hint, true
	}
	if id.Is(manifest.Secret) {
		if file := c.unlistedFile(id); file != "" {
			return fmt.Sprintf("%s holds it, but nothing lists that file", file), true
		}
	}
	switch {
	case isData(id):
		return "if it is made outside Git, run flate init to write a stand-in, or pass it with --cluster-state FILE", false
	case id.Group == manifest.SourceGroup && !id.Is(manifest.HelmRepository) && !id.Is(manifest.HelmChart):
		const format = "if it is made outside Git, pass --source %[1]s for this checkout, or --source %[1]s=DIR"
		return fmt.Sprintf(format, id.Name), false
	}
	return "nothing applies it: list its file in a kustomization.yaml, " +
		"or if it is made outside Git, pass it with --cluster-state FILE", false
}

// isAssumed reports whether data exists only because it was absent too.
func (c *Cluster) isAssumed(key store.Key) bool {
	if !isData(key.ID) {
		return false
	}
	return !slices.ContainsFunc(c.Store.Claims(key), func(claim store.Claim) bool { return !claim.Object.Assumed })
}

func (c *Cluster) by(key store.Key) string {
	if owner := c.Store.Claims(key)[0].Owner; !owner.IsZero() {
		return " by " + owner.String()
	}
	return ""
}

// areMistaken reports whether people write the kind of one object for that of the other.
func areMistaken(a, b manifest.ID) bool {
	return isData(a) && isData(b) || a.Group == manifest.SourceGroup && b.Group == a.Group
}

func isData(id manifest.ID) bool { return id.Is(manifest.ConfigMap) || id.Is(manifest.Secret) }

// unrenderedMaker returns a unit whose unknown output may well hold an object, or nil.
func (c *Cluster) unrenderedMaker(id manifest.ID) *scheduler.Unit {
	for _, u := range c.Units {
		if detail, ok := u.Detail.(*kustomization.Detail); ok && detail.MayHold(id) {
			return u
		}
		makes := u.Applies && (!u.ID.Is(manifest.HelmRelease) || isData(id) && u.ID.Namespace == id.Namespace)
		isPrinted := func(o *manifest.Object) bool { return o.Role.Printed() }
		if makes && u.Status.State == store.Unknown && !slices.ContainsFunc(u.Children, isPrinted) {
			return u
		}
	}
	return nil
}
