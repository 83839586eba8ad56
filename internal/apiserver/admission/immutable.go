package admission

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
)

// Immutable returns the refusals that an update from before to after meets
// although after would be accepted as a new object. crd is that of a custom
// resource, whose transition rules then apply, and otherwise nil. Flux fails on
// such a change until the object is deleted, unless it is told to force it.
func Immutable(before, after, crd *manifest.Object) []diag.Diagnostic {
	if before.APIVersion != after.APIVersion || before.JSON() == after.JSON() {
		return nil
	}
	server := New(Options{})
	k := kind{gvk: schema.FromAPIVersionAndKind(after.APIVersion, after.ID.Kind), crd: crd}
	settings := native.Server{Minor: facts.NewestKube}
	var found []diag.Diagnostic
	switch {
	case after.Defines != nil:
		found = custom.ImmutableInDefinition(server.stored(k, before), after.Copy())
	case crd == nil:
		found = native.Immutable(native.Decode(before.Copy()), native.Decode(after.Copy()), settings)
	case mentionsOldSelf(crd) && server.schemaOf(k) != nil:
		anyway := server.schemaOf(k).Validate(nil, after.Copy(), settings)
		found = server.schemaOf(k).Validate(before.Copy(), after.Copy(), settings)
		found = slices.DeleteFunc(found, func(d diag.Diagnostic) bool { return slices.Contains(anyway, d) })
	}
	for i := range found {
		found[i].Object = after
	}
	return found
}

// mentionsOldSelf spares most CRDs from being compiled.
func mentionsOldSelf(crd *manifest.Object) bool { return strings.Contains(crd.JSON(), "oldSelf") }
