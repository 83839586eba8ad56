package simulate

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"flate/internal/controllers/kustomization"
	"flate/internal/controllers/operator"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/scheduler"
	"flate/internal/simulate/discovery"
	"flate/internal/store"
)

// assumeAbsent returns the absent objects that are taken to exist: those that the user has
// vouched for or an operator copies, and the data that must come from outside Git.
func (r *run) assumeAbsent(result *scheduler.Result) []*manifest.Object {
	c, known := &Cluster{Result: result}, len(r.assumed)
	for _, u := range c.Units {
		absent := c.Absent(u)
		for _, id := range u.Late {
			// It was once made by hand, but nobody does that for a merge.
			if isData(id) && r.before == nil && !r.Strict {
				absent = append(absent, id)
			}
		}
		for _, id := range absent {
			switch {
			case slices.ContainsFunc(r.assumed, hasID(id)):
			case r.mapped(id):
				r.assumed = append(r.assumed, r.assumedSource(id, ""))
			case slices.Contains(r.Assume, id.GroupKind()), r.copied(c, id), r.madeOutside(c, id):
				promised, _ := placeholder.Promise(sketch("v1", id, nil)) // it has no data that could fail
				promised.Assumed = true
				r.assumed = append(r.assumed, promised)
			}
		}
	}
	return r.assumed[known:]
}

func (r *run) copied(c *Cluster, id manifest.ID) bool {
	return !r.Strict && operator.Copied(c.Store.Reader(manifest.ID{}), id)
}

// madeOutside reports whether an absent object is data that nothing in the tree seems to be meant for. People keep
// Secrets out of Git on purpose. A ConfigMap counts only if a script makes it, or in a cluster that is known to work.
// A script outweighs a name that is merely similar.
func (r *run) madeOutside(c *Cluster, id manifest.ID) bool {
	if !isData(id) {
		return false
	}
	_, nearMiss := c.hintAbsent(id)
	if !r.Strict && (r.before == nil || r.before.makerOf(id).IsZero()) {
		if id.Is(manifest.Secret) && !nearMiss {
			return true
		}
		namesake, _ := c.namesake(id)
		if namesake == "" && r.scriptOf(id) != "" && c.unlistedFile(id) == "" {
			return true
		}
	}
	return r.running && !nearMiss && c.unrenderedMaker(id) == nil
}

// scriptOf returns the file that creates a ConfigMap or a Secret outside Flux, or "".
func (r *run) scriptOf(id manifest.ID) string {
	return r.scripts.Get(id, func() string { return discovery.ScriptOf(r.checkout.Tree(), id) })
}

// makerOf returns a unit that applies or promises an object, or the zero ID.
func (c *Cluster) makerOf(id manifest.ID) manifest.ID {
	for _, claim := range c.Store.Claims(store.Key{ID: id}) {
		if !claim.Owner.IsZero() {
			return claim.Owner
		}
	}
	return manifest.ID{}
}

// unlistedFile returns a file that holds an object and lies beside files that are built, but is not built itself.
func (c *Cluster) unlistedFile(id manifest.ID) string {
	read := map[string]bool{}
	dirs := map[string]fs.FS{}
	for _, u := range c.Units {
		detail, ok := u.Detail.(*kustomization.Detail)
		if !ok || c.Unit(detail.Source) == nil {
			continue
		}
		a := c.Unit(detail.Source).Status.Artifact
		if a != nil && (a.Checkout || a.Part != "") {
			for _, file := range detail.Files {
				read[file], dirs[path.Dir(file)] = true, a.FS
			}
		}
	}
	var found []string
	for dir, files := range dirs {
		found = append(found, discovery.Holding(files, dir, id, read)...)
	}
	if len(found) == 0 {
		return ""
	}
	return slices.Min(found)
}

// reviewAssumed warns of each object that was taken to exist.
func (r *run) reviewAssumed(c *Cluster) {
	for _, o := range r.assumed {
		if o.Role != manifest.Promised || r.copied(c, o.ID) {
			continue
		}
		script := ""
		if o.ID.Is(manifest.ConfigMap) {
			script = r.scriptOf(o.ID)
		}
		isOwnGuess := (o.ID.Is(manifest.Secret) || script != "") && !slices.Contains(r.Assume, o.ID.GroupKind())
		maker := c.makerOf(o.ID)
		if maker.IsZero() {
			c.assumed = append(c.assumed, o.ID)
			c.warnAssumed(o.ID, isOwnGuess, script)
		} else if isOwnGuess && r.before == nil && !r.running {
			c.warnLate(o.ID, maker)
		}
	}
}

func (c *Cluster) warnAssumed(id manifest.ID, isOwnGuess bool, script string) {
	message := fmt.Sprintf("nothing provides %s, so it is taken to exist with unknown values", id)
	if script != "" {
		message = fmt.Sprintf("%s seems to create %s, so it is taken to exist with unknown values", script, id)
	}
	if !isOwnGuess {
		c.warn(c.Root, diag.AssumedSecret, "", message, "flate init writes a stand-in for it")
		return
	}
	readers := c.readers(id)
	for _, u := range readers {
		if u.Status.State == store.Ready {
			u.Status.State, u.Status.Reason, u.Status.Message = store.Unknown, id.Kind+"NotInGit", message
		}
	}
	if len(readers) > 0 && !c.MayProvide(id) {
		c.warn(readers[0].ID, diag.AssumedSecret, fieldNaming(readers[0].Object, id.Name), message,
			"if it is made outside Git, flate init writes a stand-in for it")
	}
}

// warnLate is for an object that was absent at first, and came once something that waited for it had gone on.
func (c *Cluster) warnLate(id, maker manifest.ID) {
	for _, u := range c.readers(id) {
		if c.comesAfter(maker, u.ID) {
			message := fmt.Sprintf("it reads %s, which %s applies only after it: "+
				"unless that was created by hand, it never starts", id, maker)
			c.warn(u.ID, diag.SelfSeeded, fieldNaming(u.Object, id.Name), message,
				"have it applied by something that does not wait for it")
		}
	}
}

// comesAfter reports whether a unit is applied by another or reads it, directly or not.
func (c *Cluster) comesAfter(later, earlier manifest.ID) bool {
	seen := map[manifest.ID]bool{}
	for todo := []manifest.ID{later}; len(todo) > 0; todo = todo[1:] {
		if u := c.Unit(todo[0]); u != nil && !seen[u.ID] {
			seen[u.ID], todo = true, append(append(todo, u.Parent), u.Reads...)
		}
	}
	return seen[earlier]
}

// readers returns the units whose specs name an object that they have read.
func (c *Cluster) readers(id manifest.ID) []*scheduler.Unit {
	return slices.DeleteFunc(slices.Clone(c.Units), func(u *scheduler.Unit) bool {
		return !slices.Contains(u.Reads, id) || fieldNaming(u.Object, id.Name) == ""
	})
}

// fieldNaming returns the first field of a spec that refers to a name.
func fieldNaming(o *manifest.Object, name string) (field string) {
	manifest.Leaves(o.Content()["spec"], func(at string, leaf any) bool {
		if leaf == name && path.Ext(at) == ".name" {
			field = "spec." + at
		}
		return field == ""
	})
	return field
}

// MayProvide reports whether an absent object may well come from an operator's copy,
// or from a source that could not be reached. That source is then the thing to report.
func (c *Cluster) MayProvide(id manifest.ID) bool {
	if !c.Facts.Strict && operator.Copied(c.Store.Reader(manifest.ID{}), id) {
		return true
	}
	return slices.ContainsFunc(c.unfetched(), func(u *scheduler.Unit) bool {
		namespace := cmp.Or(manifest.Field[string](u.Object.Content(), "spec", "targetNamespace"), u.ID.Namespace)
		return !u.ID.Is(manifest.HelmRelease) || id.Namespace == namespace || id == manifest.Namespace.Named("", namespace)
	})
}

// unfetched returns the units that apply nothing because a source could not be reached.
func (c *Cluster) unfetched() (units []*scheduler.Unit) {
	for _, cause := range c.Units {
		if !unreachable(cause) {
			continue
		}
		for _, id := range append([]manifest.ID{cause.ID}, cause.Blocks...) {
			u := c.Unit(id)
			if u != nil && u.Applies && !u.Complete {
				units = append(units, u)
			}
		}
	}
	return units
}

// dropUnfetchedWarnings drops the warnings of what is missing, if a source that could not be reached may bring it.
func (c *Cluster) dropUnfetchedWarnings() {
	if len(c.unfetched()) == 0 {
		return
	}
	dropped := 0
	mayBeBrought := func(d diag.Diagnostic) bool {
		if d.Code == diag.MissingNamespace && d.Object != nil {
			return c.MayProvide(manifest.Namespace.Named("", d.Object.ID.Namespace))
		}
		if d.Code == diag.UncheckedHealth && !d.Related.IsZero() {
			return d.Related.Namespace == "" || c.MayProvide(d.Related)
		}
		return d.Code == diag.UnknownKind
	}
	for _, u := range c.Units {
		kept := slices.DeleteFunc(slices.Clone(u.Warnings), mayBeBrought)
		u.Warnings, dropped = kept, dropped+len(u.Warnings)-len(kept)
	}
	if dropped > 0 {
		c.Assumptions = append(slices.Clip(c.Assumptions),
			"that the sources which were not reached bring the kinds, namespaces and objects that are missing")
	}
}
