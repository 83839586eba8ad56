package simulate

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/controllers/source"
	"flate/internal/fetch/transport"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
)

// A start is the pair of objects that Flux starts from.
type start struct {
	root, source *manifest.Object
	// within is the directory of the checkout that CI pushes to the source, if that is not the whole.
	within string
	// remark says what was assumed, where that is more than the usual names.
	remark string
}

// start returns the root objects by the best evidence so far: the user's
// cluster state, a FluxInstance, the bootstrap files, and else the usual names.
func (r *run) start(namespace string) start {
	s := r.adopted
	if s.root == nil {
		s = r.statedStart(namespace)
	}
	for _, o := range r.State {
		if o.ID == s.root.ID || r.buildsEntry(o) {
			s = start{root: o, source: s.source}
		}
	}
	id := kustomization.SourceOf(s.root)
	if stated := first(r.State, hasID(id)); stated != nil {
		s.source = stated
	} else if s.source == nil || s.source.ID != id {
		s.source = r.assumedSource(id, "")
	}
	return s
}

func (r *run) statedStart(namespace string) start {
	if root := r.installation.Root; root != nil {
		s := start{root: root, source: r.installation.Source}
		if within, ok := r.syncs(root); ok {
			s.root, s.within = root, within
		} else {
			s.root = r.assumedRoot(root.ID, kustomization.SourceOf(root))
		}
		return s
	}
	root := first(r.bootstrapped, func(o *manifest.Object) bool {
		return o.ID.Is(manifest.Kustomization) && o.ID.Namespace != ""
	})
	if root == nil {
		const name = "flux-system"
		id, source := manifest.Kustomization.Named(namespace, name), manifest.GitRepository.Named(namespace, name)
		return start{root: r.assumedRoot(id, source)}
	}
	s := start{root: root, source: first(r.bootstrapped, hasID(kustomization.SourceOf(root)))}
	if !r.patched {
		// The plain root applies the real one, and so finds its patches.
		s.root = r.assumedRoot(s.root.ID, kustomization.SourceOf(s.root))
	}
	return s
}

// syncs reports whether the root of a FluxInstance builds the entry point, and
// the directory that its source is then filled from.
func (r *run) syncs(root *manifest.Object) (within string, ok bool) {
	dir := pathOf(root)
	switch {
	case dir == r.entryIn(kustomization.SourceOf(root)):
		return "", true
	case kustomization.SourceOf(root).Is(manifest.GitRepository):
		return "", false
	case dir == ".":
		return r.entry.Dir, true
	}
	return strings.CutSuffix(r.entry.Dir, "/"+dir)
}

// entryIn returns the path of the entry point in a source, which the user may have mapped to a part of the checkout.
func (r *run) entryIn(id manifest.ID) string {
	for _, m := range slices.Backward(r.Mappings) {
		if m.Names(id) && m.Dir != nil {
			dir, err := filepath.Rel(m.Dir.Root, filepath.Join(r.checkout.Root, r.entry.Dir))
			if err == nil && filepath.IsLocal(dir) {
				return filepath.ToSlash(dir)
			}
		}
	}
	return r.entry.Dir
}

func (r *run) assumedRoot(id, source manifest.ID) *manifest.Object {
	ref := map[string]any{"kind": source.Kind, "name": source.Name}
	if source.Namespace != id.Namespace {
		ref["namespace"] = source.Namespace
	}
	spec := map[string]any{"interval": "10m0s", "path": "./" + r.entryIn(source), "prune": true, "sourceRef": ref}
	return sketch(id.Group+"/v1", id, spec)
}

// assumedSource returns a source for local files. Its url defaults to that of the checkout.
func (r *run) assumedSource(id manifest.ID, url string) *manifest.Object {
	spec := map[string]any{"interval": "1m0s"}
	if id.Is(manifest.GitRepository) {
		if url == "" && len(r.checkout.Remotes) > 0 {
			url = transport.WithoutLogin(r.checkout.Remotes[0])
		}
		spec["url"], spec["ref"] = url, map[string]any{"branch": cmp.Or(r.checkout.Branch, "main")}
	}
	return sketch(id.Group+"/v1", id, spec)
}

func sketch(apiVersion string, id manifest.ID, spec map[string]any) *manifest.Object {
	metadata := map[string]any{"name": id.Name, "namespace": id.Namespace}
	content := map[string]any{"apiVersion": apiVersion, "kind": id.Kind, "metadata": metadata}
	if spec != nil {
		content["spec"] = spec
	}
	o, _ := manifest.New(content) // strings and booleans
	o.Role, o.Assumed = manifest.Preexisting, true
	return o
}

// first returns the first object that passes a test, or nil.
func first(objects []*manifest.Object, test func(*manifest.Object) bool) *manifest.Object {
	if i := slices.IndexFunc(objects, test); i >= 0 {
		return objects[i]
	}
	return nil
}

func hasID(id manifest.ID) func(*manifest.Object) bool {
	return func(o *manifest.Object) bool { return o.ID == id }
}

func (r *run) buildsEntry(o *manifest.Object) bool {
	return o.ID.Is(manifest.Kustomization) && pathOf(o) == r.entry.Dir
}

func pathOf(k *manifest.Object) string {
	return artifact.Path(manifest.Field[string](k.Content(), "spec", "path"))
}

func (r *run) mapped(id manifest.ID) bool {
	return slices.ContainsFunc(r.Mappings, func(m source.Mapping) bool { return m.Names(id) })
}
