package kustomization

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/sops"
	"flate/internal/store"
)

// keys returns nil without spec.decryption. A decryption Secret is rarely in
// Git, so only a closed world misses it.
func (k *reconciliation) keys(r *store.Reader) (*sops.Keys, []diag.Diagnostic, *store.Status) {
	decryption := k.spec.Decryption
	if decryption == nil || decryption.Provider != "sops" {
		return nil, nil, nil
	}
	id := manifest.Secret.Named(k.Facts.Namespace, k.Facts.Kustomize.SOPSAgeSecret)
	if decryption.SecretRef != nil {
		id = manifest.Secret.Named(k.object.ID.Namespace, decryption.SecretRef.Name)
	}
	if id.Name == "" {
		return &k.Keys, nil, nil
	}
	secret, found := r.Get(id)
	switch {
	case found:
		return new(k.Keys.With(secret.Data())), nil, nil
	case decryption.SecretRef == nil:
		return &k.Keys, nil, nil
	case !k.Facts.Strict:
		return &k.Keys, k.keyInOtherNamespace(r, id), nil
	}
	status := store.Wait(id, meta.BuildFailedReason, "cannot get sops decryption Secret '%s': not found", id.NamespacedName())
	const hint = "add it to the file of --cluster-state; without a real key in it, values become placeholders"
	return nil, nil, new(status.At("spec.decryption.secretRef", hint))
}

// keyInOtherNamespace warns of an absent decryption Secret that is known to be beside Flux's controllers.
func (k *reconciliation) keyInOtherNamespace(r *store.Reader, id manifest.ID) []diag.Diagnostic {
	other := manifest.Secret.Named(k.Facts.Namespace, id.Name)
	if other == id || !r.Exists(other) {
		return nil
	}
	return []diag.Diagnostic{{
		Code: diag.MissingCredentials, Field: "spec.decryption.secretRef", Related: id,
		Message: fmt.Sprintf("nothing provides %s, and Flux does not look for it in namespace %s", id, other.Namespace),
		Hint:    "copy the Secret to the Kustomization's own namespace; if it is there already, add it to the file of --cluster-state",
	}}
}

// decrypt returns built itself if there is nothing to open. A label cannot turn that off (ks-sops-disabled-by-label).
func decrypt(ctx context.Context, keys *sops.Keys, built *manifest.Object) (*manifest.Object, error) {
	mayBeEncrypted := built.ID.Is(manifest.Secret) || strings.Contains(built.JSON(), sops.Ciphertext)
	if keys == nil || !mayBeEncrypted || strings.EqualFold(built.Annotations()[group+"/decrypt"], "disabled") {
		return built, nil
	}
	var secrets []string
	var failed error
	plain, err := built.Edit(func(content map[string]any) { secrets, failed = keys.Object(ctx, built.ID, content) })
	if failed != nil {
		return nil, failed
	}
	if err != nil || len(secrets) == 0 {
		return plain, err
	}
	return plain.WithSecrets(redact.Decrypted(plain.Content(), built.Content())), nil
}

// notDecrypted explains why an object could not be decrypted.
func (k *reconciliation) notDecrypted(built *manifest.Object, err error) diag.Diagnostic {
	d, name := k.about(built), built.ID.Name
	if d.Object == nil {
		name = d.File
	}
	d.Message, d.Hint = fmt.Sprintf("decryption failed for '%s': %v", name, err), sops.Hint(err)
	if inClear, ok := errors.AsType[*sops.ClearValueError](err); ok && d.Object != nil {
		d.Field = inClear.Field
	}
	return d
}

// leftOut is the warning about an object of which not even the kind is known.
func (k *reconciliation) leftOut(built *manifest.Object) diag.Diagnostic {
	d := k.about(built)
	d.Code, d.Message = diag.NotDecrypted, "even the kind of the object in "+d.File+" is encrypted, so it is left out"
	d.Hint = "pass --decrypt, or encrypt only data and stringData with encrypted_regex"
	return d
}

// about starts a diagnostic about an object. One whose name is ciphertext goes by its file.
func (k *reconciliation) about(built *manifest.Object) diag.Diagnostic {
	start := strings.Index(built.ID.String(), sops.Ciphertext)
	if start < 0 {
		return diag.Diagnostic{Object: built}
	}
	ciphertext, _, _ := strings.Cut(built.ID.String()[start:], "]")
	for _, file := range built.Origin.Files {
		data, _ := fs.ReadFile(k.artifact.FS, file) // the build has read it
		if before, _, found := bytes.Cut(data, []byte(ciphertext)); found {
			return diag.Diagnostic{Source: k.source, File: file, Line: bytes.Count(before, []byte("\n")) + 1}
		}
	}
	return diag.Diagnostic{Source: k.source, File: k.dir}
}

// MayHold reports whether id can be one of the objects that were left out for want of a key.
func (d *Detail) MayHold(id manifest.ID) bool { return slices.Contains(d.sealedKinds, len(id.Kind)) }

// opensItself reports whether an object is meant to reach the cluster encrypted, since its operator decrypts it.
func opensItself(id manifest.ID) bool { return id.Kind == "SopsSecret" }
