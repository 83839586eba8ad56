// Package access turns the secretRef, certSecretRef and other login fields of
// a Flux object into credentials, and a failed fetch into a status.
//
// In the open world a Secret that nothing provides may still exist in the
// cluster. The fetch then goes ahead as the user, and if the host refuses, the
// object is unknown rather than failed.
package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
	"flate/internal/trouble"
)

// ReasonAuthenticationFailed is Flux's reason for a Secret that is absent or malformed.
const ReasonAuthenticationFailed = "AuthenticationFailed"

// An Access is how one object may fetch.
type Access struct {
	Credentials fetch.Credentials
	// Denied is the status with which Flux stops before it fetches, or nil.
	Denied *store.Status

	reader *store.Reader
	facts  facts.Facts
	object *manifest.Object
	// unknown says why the cluster may have credentials that flate has not.
	unknown  string
	warnings []diag.Diagnostic
}

func newAccess(r *store.Reader, f facts.Facts, o *manifest.Object) *Access {
	return &Access{reader: r, facts: f, object: o, Credentials: fetch.Credentials{AsUser: !f.Strict}}
}

func (a *Access) spec(path ...string) string {
	return manifest.Field[string](a.object.Content()["spec"], path...)
}

func (a *Access) flag(name string) bool {
	return manifest.Field[bool](a.object.Content(), "spec", name)
}

func (a *Access) deny(field, reason, format string, args ...any) {
	if a.Denied == nil {
		a.Denied = new(store.Fail(reason, format, args...).At("spec."+field, ""))
	}
}

func (a *Access) warn(code, field, hint, format string, args ...any) {
	a.warnings = append(a.warnings, diag.Diagnostic{
		Severity: diag.Warning, Code: code, Field: "spec." + field, Hint: hint, Message: fmt.Sprintf(format, args...),
	})
}

// lacks notes that the cluster has credentials which flate cannot have. The user's may stand in.
func (a *Access) lacks(format string, args ...any) {
	if a.unknown == "" {
		a.unknown = fmt.Sprintf(format, args...)
	}
	a.Credentials.AsUser = true
}

// get returns an object that a field names, or nil if it is absent.
func (a *Access) get(field string, kind manifest.GroupKind, name string) *manifest.Object {
	const hint = "if it is made outside Git, add it to --cluster-state"
	id := kind.Named(a.object.ID.Namespace, name)
	o, ok := a.reader.Get(id)
	switch {
	case ok:
	case a.isBootstrapSecret(id):
		a.lacks("%s is made when Flux is installed", id)
	case a.facts.Strict && a.Denied == nil:
		message := fmt.Sprintf("failed to get %s '%s': not found", strings.ToLower(kind.Kind), id.NamespacedName())
		a.Denied = new(store.Wait(id, ReasonAuthenticationFailed, "%s", message).At("spec."+field, hint))
	default:
		a.lacks("nothing provides %s", id)
		a.warn(diag.MissingCredentials, field, hint, "nothing provides %s, so flate fetches without it", id)
	}
	return o
}

// isBootstrapSecret reports whether id is the Secret of the root source, which exists if Flux runs at all.
func (a *Access) isBootstrapSecret(id manifest.ID) bool {
	if !id.Is(manifest.Secret) || id.Namespace != a.facts.Namespace {
		return false
	}
	root, ok := a.reader.Get(manifest.GitRepository.Named(id.Namespace, id.Namespace))
	return ok && manifest.Field[string](root.Content(), "spec", "secretRef", "name") == id.Name
}

// secret returns the data of the Secret that a field refers to. It is nil if
// there is none, or its values are not known.
func (a *Access) secret(field string) map[string]string { return a.data(a.secretAt(field)) }

// secretAt returns the Secret that a field refers to, or nil.
func (a *Access) secretAt(field string) *manifest.Object {
	name := a.spec(field, "name")
	if name == "" {
		return nil
	}
	return a.get(field, manifest.Secret, name)
}

// refuseSecret stops the fetch for a fault in the Secret that a field refers to.
func (a *Access) refuseSecret(field, format string, args ...any) {
	name := a.object.ID.Namespace + "/" + a.spec(field, "name")
	a.deny(field, ReasonAuthenticationFailed, "secret '%s': %s", name, fmt.Sprintf(format, args...))
}

func (a *Access) data(secret *manifest.Object) map[string]string {
	if secret == nil {
		return nil
	}
	data := secret.Data()
	known := secret.Role != manifest.Promised
	for _, value := range data {
		known = known && !placeholder.In(value) && !strings.HasPrefix(value, "ENC[")
	}
	if !known {
		a.lacks("the values of %s are not known", secret.ID)
		return nil
	}
	if data == nil {
		return map[string]string{}
	}
	return data
}

// Warnings returns what to report about the object's credentials. asUser says
// that the host accepted only the user's own login.
func (a *Access) Warnings(asUser bool) []diag.Diagnostic {
	if !asUser || a.unknown != "" {
		return a.warnings
	}
	return append(slices.Clip(a.warnings), diag.Diagnostic{
		Severity: diag.Warning, Code: diag.OwnLogin, Field: "spec.url",
		Message: "the host refuses anonymous requests, and only your own login got through",
		Hint:    "the cluster has no login for it: add spec.secretRef",
	})
}

// Failure returns the status for a failed fetch, whose message is what and then
// the error. It is unknown where the cluster might fare better than flate.
func (a *Access) Failure(err error, reason, what string) store.Status {
	status := store.Fail(reason, "%s: %v", what, err)
	switch {
	case trouble.Is(err):
		return status.At("spec.url", "this stops flate, and need not stop Flux; --source NAME=DIR stands in for a source")
	case errors.Is(err, fetch.ErrUnreachable), errors.Is(err, context.Canceled):
		status = status.At("spec.url", unreachableHint(err)).Undecided()
		status.Unreachable = true
		return status
	case placeholder.In(manifest.Field[string](a.object.Content(), "spec", "url")), placeholder.In(err.Error()):
		return status.At("spec.url", "the spec holds a value that is not known offline").Undecided()
	case a.unknown != "" && fetch.WantsLogin(err):
		const remedy = "; log in to the host yourself, or use --cluster-state or --source NAME=DIR"
		return status.At("spec.url", a.unknown+remedy).Undecided()
	case errors.Is(err, fetch.ErrRefused) && !a.Credentials.HasLogin():
		return status.At("spec.url", "check the URL; a private source needs spec.secretRef")
	case errors.Is(err, fetch.ErrRefused):
		return status.At("spec.secretRef", "")
	}
	return status
}

func unreachableHint(err error) string {
	switch {
	case errors.Is(err, fetch.ErrOffline):
		return "run flate vendor, or flate once without --offline"
	case errors.Is(err, fetch.ErrNotAllowed):
		return "if you trust the host, add it to --allow-hosts"
	case errors.Is(err, transport.ErrRateLimited):
		return "log in to the host, or use --rewrite to fetch from a mirror"
	}
	return "the host did not answer, which says nothing about the repository; " +
		"--offline uses what the cache has, and --source NAME=DIR a directory"
}
