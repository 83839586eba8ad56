package admission

import (
	"flate/internal/apiserver/rbac"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/store"
)

const permissionHint = "bind a role that allows it to the account; " +
	"if that is done elsewhere, add the binding to --cluster-state"

// Authorize returns the denial of the first object on which the account of a request may not use a verb,
// or nil. The ID of a list has no name.
// In an open world that is a warning, and there is none for an account to which the tree binds
// nothing: its applies already say so.
func (s *Server) Authorize(r *store.Reader, request Request, verb string, ids ...manifest.ID) *diag.Diagnostic {
	user := s.user(r, request)
	if user == nil {
		return nil
	}
	for _, id := range ids {
		info := s.Kinds.Describe(r, id.GroupKind())
		if !info.Namespaced {
			id.Namespace = ""
		}
		action := actionOn(id, info.Plural, verb)
		if info.Plural == "" || user.Can(action) {
			continue
		}
		denial := refuse("spec.serviceAccountName", user.Denial(action), permissionHint)[0]
		switch {
		case !s.isOpen(r):
			return &denial
		case user.IsBound(action.Namespace):
			return new(denial.Downgrade(diag.MissingPermission, permissionHint))
		}
	}
	return nil
}

// user returns the account that a request impersonates. It is nil if the request
// may do anything, or goes to a spoke, whose roles are not known.
func (s *Server) user(r *store.Reader, request Request) *rbac.User {
	if request.ServiceAccount.IsZero() || r.Target() != "" {
		return nil
	}
	return rbac.For(r, request.ServiceAccount, s.Facts.Namespace)
}

func actionOn(id manifest.ID, plural, verb string) rbac.Action {
	action := rbac.Action{Verb: verb, Group: id.Group, Resource: plural, Namespace: id.Namespace, Name: id.Name}
	if id.Is(manifest.Namespace) {
		action.Namespace = id.Name
	}
	return action
}

// authorize is the step that asks whether the account may apply an object.
func (b *batch) authorize(s *subject) []diag.Diagnostic {
	if b.user == nil || s.info.Plural == "" {
		return nil
	}
	patch, create := actionOn(s.ID, s.info.Plural, "patch"), actionOn(s.ID, s.info.Plural, "create")
	if b.server.ClientSide {
		create.Name = "" // a plain create does not name its object in the URL
	}
	var denial string
	switch {
	case (s.Over != nil || !b.server.ClientSide) && !b.user.Can(patch):
		denial = b.user.Denial(patch)
	case s.Over == nil && !b.user.Can(create) && !b.r.WithoutOwn().Exists(s.ID):
		denial = b.user.Denial(create)
	case !repeats(s.Object):
		denial = b.user.Escalation(s.Object)
	}
	if denial == "" {
		return nil
	}
	return b.absent(diag.MissingPermission, "kind", denial, permissionHint)
}
