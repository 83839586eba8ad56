package admission

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"flate/internal/apiserver/native"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// claim returns a PersistentVolumeClaim as stored, or nil for any other object.
func (b *batch) claim(k kind, o *manifest.Object) *corev1.PersistentVolumeClaim {
	if o == nil || !o.ID.Is(manifest.Claim) {
		return nil
	}
	claim, _ := native.Decode(b.stored(k, o)).(*corev1.PersistentVolumeClaim)
	return claim
}

func (b *batch) limitClaim(s *subject) (found []diag.Diagnostic) {
	if !s.ID.Is(manifest.Claim) {
		return nil
	}
	for _, item := range b.limitsIn(s.ID.Namespace, corev1.LimitTypePersistentVolumeClaim) {
		if claim := b.claim(s.kind, s.Object); claim != nil {
			item.MaxLimitRequestRatio = nil
			requests := claim.Spec.Resources.Requests
			found = append(found, bounds("spec.resources.requests", item, requests, requests)...)
		}
	}
	return found
}

// resizeClaim lets a claim grow only if its class allows expansion (merge-immutable-claim).
func (b *batch) resizeClaim(s *subject) []diag.Diagnostic {
	if s.Over == nil || repeats(s.Object) {
		return nil
	}
	old, claim := b.claim(s.kind, s.Over), b.claim(s.kind, s.Object)
	if old == nil || claim == nil {
		return nil
	}
	size := old.Spec.Resources.Requests.Storage()
	if size.IsZero() || claim.Spec.Resources.Requests.Storage().Cmp(*size) <= 0 {
		return nil
	}
	const (
		field   = "spec.resources.requests.storage"
		message = field + ": only dynamically provisioned pvc can be resized " +
			"and the storageclass that provisions the pvc must support resize"
	)
	name := cmp.Or(old.Annotations[corev1.BetaStorageClassAnnotation], ptr.Deref(old.Spec.StorageClassName, ""))
	if name == "" && old.Spec.StorageClassName != nil {
		return refuse(field, message, "the claim has no class, so its size must stay")
	}
	class, known := b.r.Get(storageClassKind.Named("", name))
	if !known {
		return b.absent(diag.MissingObject, field, message,
			"its StorageClass is not in the tree; if that is made elsewhere, add it to --cluster-state")
	}
	switch content := b.consult(class).Content(); {
	case content["allowVolumeExpansion"] == true:
		return nil
	case content["allowVolumeExpansion"] == nil && manifest.Field[string](content, "provisioner") == "":
		return b.absent(diag.MissingObject, field, message,
			"the tree has only a part of StorageClass "+name+"; add the whole to --cluster-state")
	}
	return refuse(field, message, fmt.Sprintf("StorageClass %s does not have allowVolumeExpansion: true", name))
}
