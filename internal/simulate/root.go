package simulate

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/render/kustomize"
	"flate/internal/render/sops"
	"flate/internal/scheduler"
	"flate/internal/simulate/install"
	"flate/internal/store"
)

// correctRoot replaces an assumed root that the result shows to be wrong, and reports whether it has.
func (r *run) correctRoot(ctx context.Context, c *Cluster, from start) bool {
	root := c.Unit(c.Root)
	switch {
	case root == nil || !from.root.Assumed || r.patched:
		return false
	case root.Status.Reason == scheduler.ReasonNeverSettles:
		return r.startElsewhere()
	case root.Object.Role.Printed():
		return root.Status.Failed() && strings.Contains(root.Object.JSON(), "${") && r.completeRoot(root, from)
	case r.adopted.root == nil && r.patchBootstrap(ctx):
		return true
	case root.Status.Failed():
		return r.completeRoot(root, from)
	case r.adopted.root != nil || r.Strict || r.installation.Root != nil:
		return false
	}
	var children []*scheduler.Unit
	for _, o := range root.Children {
		if o.ID.Is(manifest.Kustomization) {
			children = append(children, c.Unit(o.ID))
		}
	}
	r.adopted = cmp.Or(r.ownRoot(c, children), r.absentSource(c, children))
	return r.adopted.root != nil
}

// startElsewhere starts from the root of the bootstrap files if that builds a path which does not
// hold them, and reports whether it does. It was applied by hand, and so never prunes itself.
func (r *run) startElsewhere() bool {
	r.patched = slices.ContainsFunc(r.bootstrapped, func(o *manifest.Object) bool {
		return o.ID.Is(manifest.Kustomization) && o.ID.Name == "flux-system" && pathOf(o) != r.entry.Dir
	})
	return r.patched
}

// patchBootstrap builds the bootstrap directory, as flux bootstrap does before
// it applies it. The entry point may need what its patches give the root, and need not list it.
func (r *run) patchBootstrap(ctx context.Context) bool {
	if r.entry.Bootstrap == "" {
		return false
	}
	out := r.builder.Build(ctx, kustomize.Request{FS: r.checkout.Tree(), Dir: r.entry.Bootstrap})
	if !slices.ContainsFunc(out.Objects, r.buildsEntry) {
		return false
	}
	r.bootstrapped, r.patched = nil, true
	for _, shared := range out.Objects {
		o := *shared
		o.Origin = manifest.Origin{Source: r.start("flux-system").source.ID, Files: out.Files}
		r.bootstrapped = append(r.bootstrapped, &o)
	}
	r.installed = slices.Concat(r.bootstrapped, r.installed)
	r.installation = install.Read(ctx, r.installed)
	return true
}

// completeRoot gives an assumed root that has failed what the real one builds with, and reports whether it has.
// That may take two steps, if the real one fills in its own variables. If no file has it,
// it must decrypt whatever is encrypted there.
func (r *run) completeRoot(root *scheduler.Unit, from start) bool {
	if r.installation.Root != nil {
		return false
	}
	stated, id, source := r.realRoot(root), root.ID, from.source.ID
	fields, remark := map[string]any{}, ""
	isEncrypted := func(d diag.Diagnostic) bool { return d.Object != nil && sops.Encrypted(d.Object.Content()) }
	if stated != nil {
		id, source = stated.ID, kustomization.SourceOf(stated)
		for _, field := range []string{"decryption", "postBuild", "targetNamespace", "patches", "components"} {
			if value, isSet := manifest.ValueAt(stated.Copy(), "spec."+field); isSet {
				fields[field] = value
			}
		}
	} else if !r.Strict && slices.ContainsFunc(root.Status.Causes, isEncrypted) {
		fields["decryption"] = map[string]any{"provider": "sops"}
		remark = "that the root Kustomization, which is not in Git, decrypts with SOPS"
	}
	if len(fields) == 0 || id.Namespace == "" {
		return false
	}
	maps.Copy(fields, manifest.Field[map[string]any](r.assumedRoot(id, source).Content(), "spec"))
	completed := sketch(id.Group+"/v1", id, fields)
	if completed.Equal(from.root) {
		return false
	}
	r.adopted.root, r.adopted.remark = completed, cmp.Or(remark, r.adopted.remark)
	return true
}

// realRoot returns the Kustomization that an assumed root stands for, as it was built or else as a file has it, or nil.
func (r *run) realRoot(root *scheduler.Unit) *manifest.Object {
	if detail, ok := root.Detail.(*kustomization.Detail); ok {
		for _, o := range detail.Prepared {
			if o.ID == root.ID || r.buildsEntry(o) {
				return o
			}
		}
	}
	if root.Object.Role.Printed() {
		return root.Object
	}
	return r.entry.Root
}

// ownRoot finds a root that was applied by hand under another name: a child of
// the assumed one that builds the entry point too. In a fork its source names
// no remote, and yet is the checkout.
func (r *run) ownRoot(c *Cluster, children []*scheduler.Unit) start {
	for _, u := range children {
		from := c.Unit(kustomization.SourceOf(u.Object))
		if !r.buildsEntry(u.Object) || from == nil {
			continue
		}
		a := from.Status.Artifact
		if a != nil && !a.Checkout && r.mapped(from.ID) {
			continue
		}
		appliesItself := slices.ContainsFunc(u.Children, hasID(u.ID))
		mayBeCheckout := from.Status.State == store.Unknown && !c.usesRootSource(children)
		if appliesItself || a != nil && a.Checkout || mayBeCheckout {
			url := manifest.Field[string](from.Object.Content(), "spec", "url")
			return start{root: r.assumedRoot(u.ID, from.ID), source: r.assumedSource(from.ID, url)}
		}
	}
	return start{}
}

func (c *Cluster) usesRootSource(units []*scheduler.Unit) bool {
	return slices.ContainsFunc(units, func(u *scheduler.Unit) bool {
		return u.ID.Is(manifest.Kustomization) && u.ID != c.Root && kustomization.SourceOf(u.Object) == c.RootSource
	})
}

// absentSource finds a root source that is not in Git and not the assumed one:
// the one source that the root's children miss, and whose paths the checkout has.
func (r *run) absentSource(c *Cluster, children []*scheduler.Unit) start {
	var absent manifest.ID
	var paths []string
	for _, u := range children {
		id := kustomization.SourceOf(u.Object)
		if !slices.Contains(c.Absent(u), id) || r.mapped(id) {
			continue
		}
		if !absent.IsZero() && id != absent {
			return start{}
		}
		absent, paths = id, append(paths, pathOf(u.Object))
	}
	isMisspelt := absent.Name != c.RootSource.Name && suggest.Nearest(absent.Name, []string{c.RootSource.Name}) != ""
	if absent.IsZero() || absent.Is(manifest.ExternalArtifact) || c.usesRootSource(children) || isMisspelt {
		return start{}
	}
	const remark = "that %s, which is not in Git, is %s (--source %s)"
	root := r.assumedRoot(c.Root, absent)
	if r.hasAll(".", paths) {
		return start{root: root, remark: fmt.Sprintf(remark, absent, "this checkout", absent.Name)}
	}
	// CI may push a directory above the entry point to anything but Git.
	for dir := path.Dir(r.entry.Dir); dir != "." && !absent.Is(manifest.GitRepository); dir = path.Dir(dir) {
		if r.hasAll(dir, paths) {
			spec := manifest.Field[map[string]any](root.Copy(), "spec")
			spec["path"] = "." + strings.TrimPrefix(r.entry.Dir, dir)
			return start{
				root: sketch(root.APIVersion, root.ID, spec), within: dir,
				remark: fmt.Sprintf(remark, absent, "the directory "+dir, absent.Name+"="+dir),
			}
		}
	}
	return start{}
}

// hasAll reports whether the checkout has some paths below a directory.
func (r *run) hasAll(dir string, paths []string) bool {
	return !slices.ContainsFunc(paths, func(name string) bool {
		_, err := fs.Stat(r.checkout.Tree(), path.Join(dir, name))
		return err != nil
	})
}
