// Package admission says what the API server would say to an object that Flux
// applies. Make an [Admitter] with [New].
//
// This package orders the server's steps and takes those that look at the
// cluster. The ones that need only the object are in native and custom.
//
// A refusal becomes a warning where the real cluster may well accept the object:
// in an open world, if it is for want of something that can exist outside the
// tree, or if a feature gate or another version than the assumed one would lift
// it; and in any world, if a placeholder may have caused it.
package admission

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/rbac"
	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/reconcile/apply"
	"flate/internal/store"
)

// Options configure an [Admitter].
type Options struct {
	Facts facts.Facts
	Kinds *kinds.Catalog
	// Memo may be nil.
	Memo *memo.Table
	// Policies holds ValidatingAdmissionPolicies that are not in the cluster, with
	// any bindings and parameters. One without a binding denies wherever it matches.
	Policies []*manifest.Object
}

// An Admitter judges the objects of one cluster. It is safe for concurrent use.
type Admitter struct{ options Options }

// New returns an Admitter. It loads nothing until an object needs it.
func New(options Options) *Admitter { return &Admitter{options} }

// A batch is one call of Admit.
type batch struct {
	Options
	r       *store.Reader
	server  native.Server
	objects []*manifest.Object
	// user is nil for a controller's own account.
	user *rbac.User
	// open is set if the cluster may hold more than the store does.
	open     bool
	bindings []binding
	// warned holds the messages that are given once in a batch.
	warned map[string]bool
}

// A subject is an object that is being admitted.
type subject struct {
	*manifest.Object
	// info is zero for a kind that is not served.
	info kinds.Info
	// crd is nil for a kind of Kubernetes, or one whose CRD is not known.
	crd *manifest.Object
}

// Admit implements [apply.Admitter].
func (a *Admitter) Admit(r *store.Reader, request apply.Request, objects []*manifest.Object) []diag.Diagnostic {
	b := &batch{
		Options: a.options, r: r, objects: objects, warned: map[string]bool{},
		server: native.Server{Minor: int(a.options.Facts.Kube.Minor()), ClientSide: request.ClientSide},
		// Of another cluster the tree shows too little for its world to be closed.
		open: !a.options.Facts.Strict || r.Target() != "",
	}
	if !request.ServiceAccount.IsZero() && r.Target() == "" {
		b.user = rbac.For(r, request.ServiceAccount, b.Facts.Namespace)
	}
	b.bindings = b.loadBindings()
	var found []diag.Diagnostic
	for _, s := range b.resolve() {
		for _, d := range b.admit(s) {
			d.Object = s.Object
			found = append(found, d)
		}
	}
	return found
}

// admit takes the server's steps, of which the first that refuses is the last.
func (b *batch) admit(s *subject) (found []diag.Diagnostic) {
	for _, step := range [...]func(*subject) []diag.Diagnostic{
		b.mapping, b.authorize, b.namespace, b.validate, b.podAdmission, b.limitClaim, b.policies, b.nodePorts,
	} {
		if found = append(found, step(s)...); native.Refused(found) {
			break
		}
	}
	return found
}

func refuse(field, message, hint string) []diag.Diagnostic {
	return []diag.Diagnostic{{Severity: diag.Error, Field: field, Message: message, Hint: hint}}
}

func warn(code, field, message, hint string) []diag.Diagnostic {
	return []diag.Diagnostic{{Severity: diag.Warning, Code: code, Field: field, Message: message, Hint: hint}}
}

// absent reports the want of something that may exist outside the tree.
func (b *batch) absent(code, field, message, hint string) []diag.Diagnostic {
	switch {
	case !b.open && !placeholder.In(message):
		return refuse(field, message, hint)
	case b.warned[message]:
		return nil
	case placeholder.In(message):
		b.warned[message] = true
		return []diag.Diagnostic{doubt(diag.Diagnostic{Field: field, Message: message})}
	}
	b.warned[message] = true
	return warn(code, field, message, hint)
}

// doubt turns a refusal that a placeholder may have caused into a warning.
func doubt(d diag.Diagnostic) diag.Diagnostic {
	d.Severity, d.Code = diag.Warning, diag.Uncertain
	d.Hint = "a value here is unknown offline, and the real one may pass; supply it with --cluster-state to be sure"
	return d
}

func (b *batch) mapping(s *subject) []diag.Diagnostic {
	switch {
	case s.ID.Name == "" && !b.namesIt(s):
		return refuse("metadata", "resource name may not be empty", "set metadata.name; an apply cannot use generateName")
	case strings.ContainsAny(s.ID.Name, "/%") || s.ID.Name == "." || s.ID.Name == "..":
		return refuse("metadata.name", fmt.Sprintf("invalid resource name %q: may not be '.' or '..', or contain '/' or '%%'", s.ID.Name), "")
	case s.info.Provider == 0:
		message := fmt.Sprintf("no matches for kind %q in version %q", s.ID.Kind, s.APIVersion)
		absence := b.Kinds.Absence(b.r, s.APIVersion, s.ID.Kind)
		if absence.Possible || placeholder.In(message) {
			return b.absent(diag.UnknownKind, "apiVersion", message, absence.Hint)
		}
		if found := b.servedElsewhere(s, message, absence.Hint); found != nil {
			return found
		}
		return refuse("apiVersion", message, absence.Hint)
	case s.info.Namespaced && s.ID.Namespace == "":
		return refuse("metadata.name", "namespace not specified: the server could not find the requested resource",
			"set metadata.namespace, the namespace of its kustomization.yaml, or spec.targetNamespace")
	}
	return nil
}

// namesIt reports whether the server makes up a name for an object, which only a plain create can ask for.
func (b *batch) namesIt(s *subject) bool {
	return s.ID.Name == "" && b.server.ClientSide && (s.ID.Is(limitRangeKind) || manifest.Field[string](s.Content(), "metadata", "generateName") != "")
}

// applies reports whether the batch holds an object. Helm sends such as a class before the pods that name it.
func (b *batch) applies(id manifest.ID) bool {
	return slices.ContainsFunc(b.objects, func(o *manifest.Object) bool { return o.ID == id })
}

func (b *batch) namespace(s *subject) []diag.Diagnostic {
	name := s.ID.Namespace
	id := manifest.Namespace.Named("", name)
	if !s.info.Namespaced || kinds.IsSystemNamespace(name) || b.r.Exists(id) || b.applies(id) {
		return nil
	}
	message := fmt.Sprintf("namespaces %q not found", name)
	if !placeholder.In(name) && !native.IsNamespaceName(name) {
		return refuse("metadata.namespace", message, "no namespace can have this name")
	}
	hint := store.Ask(b.r, func(r *store.Reader) string {
		var names []string
		for _, o := range r.List(manifest.Namespace, nil) {
			names = append(names, o.ID.Name)
		}
		return suggest.Hint(name, names)
	})
	if hint == "" {
		hint = "add it to the tree or, if it is made elsewhere, declare it with --assume-namespace " + name
	}
	return b.absent(diag.MissingNamespace, "metadata.namespace", message, hint)
}

func (b *batch) authorize(s *subject) []diag.Diagnostic {
	if b.user == nil || s.info.Plural == "" {
		return nil
	}
	action := rbac.Action{Verb: "patch", Group: s.ID.Group, Resource: s.info.Plural, Namespace: s.ID.Namespace, Name: s.ID.Name}
	if s.ID.Is(manifest.Namespace) {
		action.Namespace = s.ID.Name
	}
	create := action
	create.Verb = "create"
	var denial string
	switch {
	case !b.server.ClientSide && !b.user.Can(action):
		denial = b.user.Denial(action)
	case !b.user.Can(create) && !b.r.WithoutOwn().Exists(s.ID):
		denial = b.user.Denial(create)
	default:
		denial = b.user.Escalation(s.Object)
	}
	if denial == "" {
		return nil
	}
	return b.absent(diag.MissingPermission, "kind", denial, "bind a role that allows it to the account; if that is done elsewhere, add the binding to --cluster-state")
}
