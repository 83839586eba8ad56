package admission

import (
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/managed"
	"flate/internal/apiserver/native"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/store"
)

// Stored returns an object as the server stores it: merged into what it landed
// on, and with defaults. The caller owns the result. Content that the server
// could not read, such as a placeholder in place of a number, stays as it was sent.
func (s *Server) Stored(r *store.Reader, o *manifest.Object) map[string]any {
	return s.stored(s.kindOf(r, o), o)
}

// Same reports whether two objects are the same as stored. A quantity spelled
// another way, a default spelled out and the API version are no difference.
func (s *Server) Same(r *store.Reader, a, b *manifest.Object) bool {
	a, b = lastChange(a), lastChange(b)
	unmutated := a.Mutation == nil && b.Mutation == nil
	if unmutated && a.JSON() == b.JSON() && a.Over.Equal(b.Over) && (a.Over == nil || a.Manager == b.Manager) {
		return true
	}
	// The later version can express all that the earlier can.
	k, other := s.kindOf(r, b), s.kindOf(r, a)
	later := version.CompareKubeAwareVersionStrings(other.gvk.Version, k.gvk.Version) > 0
	if other.info.Provider != 0 && later {
		k = other
	}
	return reflect.DeepEqual(withoutServerFields(s.stored(k, a)), withoutServerFields(s.stored(k, b)))
}

func withoutServerFields(content map[string]any) map[string]any {
	delete(content, "status")
	metadata := manifest.Field[map[string]any](content, "metadata")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp"} {
		delete(metadata, name)
	}
	for _, name := range []string{"labels", "annotations"} {
		if len(manifest.Field[map[string]any](metadata, name)) == 0 {
			delete(metadata, name)
		}
	}
	return content
}

// repeats reports whether an object is what its manager sent the last time.
func repeats(o *manifest.Object) bool {
	return o.Over != nil && o.Over.Manager == o.Manager && o.Over.ClientSide == o.ClientSide && o.Over.JSON() == o.JSON()
}

// changesNothing reports whether an apply leaves an object as it is. A repeat may undo or add a mutation.
func changesNothing(o *manifest.Object) bool {
	return repeats(o) && o.Mutation == nil && o.Over.Mutation == nil
}

// lastChange passes over the applies that changed nothing.
func lastChange(o *manifest.Object) *manifest.Object {
	for changesNothing(o) {
		o = o.Over
	}
	return o
}

// stored is [Server.Stored] at the API version of k.
func (s *Server) stored(k kind, o *manifest.Object) map[string]any {
	content, _ := s.land(k, o)
	return content
}

// land is [Server.stored], and also returns the conflict that refuses an apply which is not forced.
func (s *Server) land(k kind, o *manifest.Object) (content map[string]any, conflict error) {
	o = lastChange(o)
	content, conflict = s.replay(k, o, o.Over != nil)
	delete(manifest.Field[map[string]any](content, "metadata"), "managedFields")
	first := o
	for first.Over != nil {
		first = first.Over
	}
	// No apply writes a status, so it is still that of the cluster state.
	if first.Role == manifest.Preexisting && first.Content()["status"] != nil {
		content["status"] = first.Copy()["status"]
	}
	return content, conflict
}

// replay takes the applies of an object in their order. With track, the result says which manager owns each field.
func (s *Server) replay(k kind, o *manifest.Object, track bool) (content map[string]any, conflict error) {
	var live map[string]any
	if o.Over != nil {
		live, _ = s.replay(k, lastChange(o.Over), true)
	}
	content = k.sent(o)
	if track && (o.Manager != "" || live != nil) {
		// The namespace of install.createNamespace is the one thing that Flux applies without force.
		merged, err := s.merge(k, o, live, o.Role != manifest.Implied)
		if err == nil {
			content = merged
		} else if apierrors.IsConflict(err) {
			conflict = err
		}
	}
	content = s.complete(k, o, live, content)
	if o.Mutation != nil {
		managed.Merge(content, o.Mutation.Patch) // no manager owns what a policy adds
	}
	return content, conflict
}

// sent returns the content of an object at the API version of k.
func (k kind) sent(o *manifest.Object) map[string]any {
	content := o.Copy()
	native.Convert(content, k.gvk.GroupVersion().String())
	if k.info.Provider == kinds.Kubernetes {
		delete(content, "status")
	}
	return content
}

func (s *Server) merge(k kind, o *manifest.Object, live map[string]any, force bool) (map[string]any, error) {
	if o.ClientSide && live != nil {
		previous := o // Helm removes nothing from an object that it adopts
		if o.Over.Manager == o.Manager {
			previous = o.Over
		}
		return managed.Patch(live, k.sent(previous), k.sent(o))
	}
	types, err := s.typesOf(k)
	if err != nil {
		return nil, err
	}
	merged, err := types.Apply(live, k.sent(o), o.Manager, force)
	if err == nil && live != nil && s.nullsWhatIsEmptied(k) {
		err = types.NullEmptied(live, merged)
	}
	return merged, err
}

// nullsWhatIsEmptied reports whether the server makes null of a map or list that
// an apply empties, as it does before 1.35. A custom resource may be refused for
// that null, and nothing is refused for a version that is only assumed.
func (s *Server) nullsWhatIsEmptied(k kind) bool {
	return !s.Facts.KubeHas(facts.ApplyKeepsEmptiedFields) && (k.crd == nil || s.Facts.Strict || !s.Facts.KubeAssumed)
}

func (s *Server) typesOf(k kind) (managed.Types, error) {
	if schema := s.schemaOf(k); schema != nil {
		return schema.Types()
	}
	if k.info.Provider == kinds.Kubernetes {
		return managed.BuiltIn(k.gvk)
	}
	return managed.FromSchema(k.gvk, &spec.Schema{})
}

// complete adds what the server fills in to content that replaces live, which is nil for a creation.
func (s *Server) complete(k kind, o *manifest.Object, live, content map[string]any) map[string]any {
	if schema := s.schemaOf(k); schema != nil {
		schema.Default(content, native.Server{ClientSide: o.ClientSide})
		return content
	}
	if o.Defines != nil {
		custom.DefaultDefinition(live, content)
		return content
	}
	typed := native.Decode(content)
	switch {
	case typed == nil:
		return content
	case live == nil:
		native.PrepareCreate(typed, k.defaultClass)
	default:
		native.PrepareUpdate(native.Decode(live), typed)
	}
	return native.Encode(typed)
}
