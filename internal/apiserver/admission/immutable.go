package admission

import (
	"strings"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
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
	var found []diag.Diagnostic
	if crd == nil {
		found = native.Immutable(native.Decode(before.Copy()), native.Decode(after.Copy()))
	} else if mentionsOldSelf(crd) {
		if schema := custom.Load(crd, (&subject{Object: after}).version()); schema != nil {
			found = schema.Transition(before.Copy(), after.Copy())
		}
	}
	for i := range found {
		found[i].Object = after
	}
	return found
}

// mentionsOldSelf spares most CRDs from being compiled.
func mentionsOldSelf(crd *manifest.Object) bool { return strings.Contains(crd.JSON(), "oldSelf") }
