// Package admission says what the API server would say to an object that Flux
// applies, and what it would store. Make a [Server] with [New].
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
	"flate/internal/apiserver/policy"
	"flate/internal/apiserver/rbac"
	"flate/internal/cache/memo"
	"flate/internal/cache/once"
	"flate/internal/diag"
	"flate/internal/diag/suggest"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// Options configure a [Server].
type Options struct {
	Facts facts.Facts
	Kinds *kinds.Catalog
	// Cache and Memo may be nil.
	Cache *Cache
	Memo  *memo.Table
	// Policies holds ValidatingAdmissionPolicies that are not in the cluster, with
	// any bindings and parameters. One without a binding denies wherever it matches.
	Policies []*manifest.Object
}

// A Server is the API server of one cluster. It is safe for concurrent use.
type Server struct {
	Options
	digests once.Map[*manifest.Object, string]
	stood   once.Map[standingKey, *manifest.Object]
}

// New returns a Server. It loads nothing until an object needs it.
func New(options Options) *Server {
	if options.Cache == nil {
		options.Cache = &Cache{}
	}
	return &Server{Options: options}
}

// A batch is one call of Admit.
type batch struct {
	*Server
	r       *store.Reader
	request Request
	server  native.Server
	objects []*manifest.Object
	// user is nil for a controller's own account.
	user *rbac.User
	// open is set if the cluster may hold more than the store does.
	open bool
	// validators and mutators hold the bindings of the two kinds of policy.
	validators, mutators []binding
	// warned holds the messages that are given once in a batch.
	warned map[string]bool
	// consulted holds the other objects that the current one is judged by. A message may quote their secret values.
	consulted []*manifest.Object
}

// A subject is an object that is being admitted.
type subject struct {
	*manifest.Object
	kind
}

// Admit dry-runs objects from [Request.Sent], none of which sees another, against
// the cluster that r shows. One that lands on a live object is an update. A
// diagnostic of severity Error is a refusal, and any other a warning. Each has Object set.
// An object that a policy changes gets its Mutation.
func (s *Server) Admit(r *store.Reader, request Request, objects []*manifest.Object) []diag.Diagnostic {
	b := s.newBatch(r, request, objects)
	b.validators = append(b.bindings(policy.Kind, policy.BindingKind), b.houseBindings()...)
	known := map[store.Type]kind{}
	var found []diag.Diagnostic
	for _, o := range objects {
		t := store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}
		if _, asked := known[t]; !asked {
			known[t] = s.kindOf(r, o)
		}
		b.consulted = append(b.consulted[:0], known[t].crd)
		for _, d := range b.admit(&subject{o, known[t]}) {
			d.Object = o
			found = append(found, b.masked(d))
		}
	}
	return found
}

func (s *Server) newBatch(r *store.Reader, request Request, objects []*manifest.Object) *batch {
	b := &batch{
		Server: s, r: r, request: request, objects: objects, open: s.isOpen(r), warned: map[string]bool{},
		server: native.Server{Minor: s.Facts.KubeMinor(), ClientSide: request.ClientSide},
		user:   s.user(r, request),
	}
	b.mutators = b.bindings(policy.MutatingKind, policy.MutatingBindingKind)
	return b
}

// A step returns the refusals of an object, and the warnings about it.
type step func(*batch, *subject) []diag.Diagnostic

// steps lists what the server does with an object, in its order. The first step that refuses is the last.
var steps = []step{
	(*batch).mapping,
	(*batch).authorize,
	(*batch).namespace,
	(*batch).mutate,
	(*batch).validate,
	(*batch).podAdmission,
	(*batch).limitClaim,
	(*batch).resizeClaim,
	(*batch).defaultPriority,
	(*batch).policies,
	(*batch).allocate,
}

func (b *batch) admit(s *subject) (found []diag.Diagnostic) {
	if s.ClientSide && repeats(s.Object) {
		return b.mapping(s) // Helm's patch is empty, and is not sent
	}
	sent := s.Object
	for _, step := range steps {
		found = append(found, b.downgradeForLater(s, step(b, s))...)
		if native.Refused(found) {
			return blameMutation(found, sent.Mutation)
		}
	}
	if b.mutatesRepeat(sent, s.kind) {
		found = append(found, b.repeated(sent, s.kind)...)
	}
	return found
}

// invalid is [refuse] for what the server calls Invalid or a Conflict.
func invalid(field, message, hint string) []diag.Diagnostic {
	return []diag.Diagnostic{{Severity: diag.Error, Refusal: diag.Invalid, Field: field, Message: message, Hint: hint}}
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
		return warn(diag.Uncertain, field, message, unknownValueHint)
	}
	b.warned[message] = true
	return warn(code, field, message, hint)
}

func (b *batch) mapping(s *subject) []diag.Diagnostic {
	switch {
	case s.ID.Name == "" && !namesIt(s, b.server):
		return refuse("metadata", "resource name may not be empty", "set metadata.name; an apply cannot use generateName")
	case strings.ContainsAny(s.ID.Name, "/%") || s.ID.Name == "." || s.ID.Name == "..":
		return refuse("metadata.name",
			fmt.Sprintf("invalid resource name %q: may not be '.' or '..', or contain '/' or '%%'", s.ID.Name), "")
	case s.info.Provider == 0:
		message := fmt.Sprintf("no matches for kind %q in version %q", s.ID.Kind, s.APIVersion)
		absence := b.Kinds.Absence(b.r, s.APIVersion, s.ID.Kind)
		if b.r.Undefined(s.ID.GroupKind()) {
			return refuse("apiVersion", message, "the change deletes its CRD; keep that, or remove this object too")
		}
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
func namesIt(s *subject, server native.Server) bool {
	if s.ID.Name != "" || !server.ClientSide {
		return false
	}
	return s.ID.Is(limitRangeKind) || manifest.Field[string](s.Content(), "metadata", "generateName") != ""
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
	if b.r.Deleted(id) {
		return refuse("metadata.namespace", message,
			"the change deletes the namespace; keep it, or remove this object too")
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
