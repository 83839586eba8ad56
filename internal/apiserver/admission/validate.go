package admission

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/policy"
	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// validate is the step that needs only the object, what it lands on and its CRD.
func (b *batch) validate(s *subject) []diag.Diagnostic {
	if found := b.exported(s); found != nil {
		return found
	}
	if changesNothing(s.Object) {
		// The verdict on the creation is remembered, and an update that changes nothing passes if that did.
		created := s.created()
		if found := b.downgrade(created, b.remembered(created)); !native.Refused(found) {
			return found
		}
	}
	return b.downgrade(s, b.remembered(s))
}

// created returns the subject as if nothing were there before it.
func (s *subject) created() *subject {
	o := *s.Object
	o.Over = nil
	return &subject{&o, s.kind}
}

// remembered is [Server.inspect]. That there is nothing to say is remembered,
// unless a secret value is at stake: even a hash of one would let a guess at it be tested.
func (b *batch) remembered(s *subject) (found []diag.Diagnostic) {
	parts := []string{"admission", b.digest(s.crd), s.defaultClass}
	parts = append(parts, fmt.Sprint(b.server, s.info.Provider, b.nullsWhatIsEmptied(s.kind)))
	for o := s.Object; o != nil; o = o.Over {
		if len(o.Secrets) > 0 || o.ID.Is(manifest.Secret) || o.Mutation != nil {
			return b.inspect(s, b.server)
		}
		parts = append(parts, fmt.Sprint(o.Manager, o.ClientSide, o.Role), o.JSON())
	}
	b.Memo.Check(memo.KeyOf(parts...), func() bool {
		found = b.inspect(s, b.server)
		return len(found) == 0
	})
	return found
}

// inspect types and validates an object as a server with the given settings would.
func (s *Server) inspect(o *subject, server native.Server) []diag.Diagnostic {
	content := named(o, server)
	found := s.checkTypes(o, content, server)
	if native.Refused(found) {
		return found
	}
	var old map[string]any
	if o.Over != nil {
		var conflict error
		content, conflict = s.land(o.kind, o.Object)
		if conflict != nil {
			return append(found, refuse("metadata", conflict.Error(),
				"another owner has set the field to another value")...)
		}
		old = s.stored(o.kind, o.Over)
	}
	return append(found, s.checkRules(o, old, content, server)...)
}

// named returns the content of an object, with the name that the server would make up, if it would.
func named(s *subject, server native.Server) map[string]any {
	content := s.Copy()
	metadata := manifest.Field[map[string]any](content, "metadata")
	if metadata != nil && namesIt(s, server) {
		const longestPrefix = 58
		prefix := manifest.Field[string](metadata, "generateName")
		metadata["name"] = prefix[:min(len(prefix), longestPrefix)] + "xxxxx"
	}
	return content
}

// isNative reports whether package native judges an object. It does so for a mutating policy at any version.
func (s *subject) isNative() bool {
	return s.info.Provider == kinds.Kubernetes || s.ID.Is(policy.MutatingKind) || s.ID.Is(policy.MutatingBindingKind)
}

// checkTypes judges the fields and types of what is sent.
func (s *Server) checkTypes(o *subject, content map[string]any, server native.Server) []diag.Diagnostic {
	switch schema := s.schemaOf(o.kind); {
	case schema != nil:
		return schema.Check(content, server)
	case !o.isNative():
		return native.CheckMetadata(content["metadata"], server)
	case o.Defines != nil:
		return custom.CheckDefinition(content, server)
	}
	return native.Check(content, server)
}

// checkRules judges content that replaces old, which is nil for a creation. It changes both.
func (s *Server) checkRules(o *subject, old, content map[string]any, server native.Server) []diag.Diagnostic {
	switch schema := s.schemaOf(o.kind); {
	case schema != nil:
		return schema.Validate(old, content, server)
	case o.info.Provider == kinds.Declared && !o.isNative():
		return nil // an aggregated API has its own rules for names
	case !o.isNative():
		return custom.ValidateMetadata(content)
	case o.Defines != nil:
		return custom.ValidateDefinition(old, content, server)
	}
	var found []diag.Diagnostic
	before, obj := native.Decode(old), native.Decode(content)
	switch _, isPod := obj.(*corev1.Pod); {
	case obj == nil:
	case before != nil:
		found = native.ValidateUpdate(before, obj, server)
	case !isPod: // a new Pod is validated once its namespace has given it defaults
		found = native.Validate(obj, server)
	}
	if len(found) > 0 {
		return found
	}
	if o.ID.Is(policy.Kind) || o.ID.Is(policy.MutatingKind) {
		merged, err := manifest.New(content)
		if err != nil {
			return nil
		}
		if p, err := s.loadPolicy(merged); err == nil {
			return p.Refusals()
		}
	}
	if strings.HasSuffix(o.ID.Kind, "WebhookConfiguration") {
		return policy.WebhookRefusals(o.Object)
	}
	return nil
}

// exported refuses the fields that only a live object has.
func (b *batch) exported(s *subject) []diag.Diagnostic {
	text := s.JSON()
	if s.Defines != nil {
		text, _, _ = strings.Cut(text, `},"spec":{`) // spares a search through the schemas
	}
	mentioned := strings.Contains(text, `"uid":"`) || strings.Contains(text, `"resourceVersion":"`) ||
		strings.Contains(text, `"managedFields":[`)
	if b.server.ClientSide || !mentioned {
		return nil
	}
	const hint = "the manifest was exported from a cluster: remove this field"
	metadata := s.Copy()["metadata"]
	version := manifest.Field[string](metadata, "resourceVersion")
	switch {
	case len(manifest.Field[[]any](metadata, "managedFields")) > 0:
		return refuse("metadata.managedFields", "metadata.managedFields must be nil", hint)
	case manifest.Field[string](metadata, "uid") != "" && s.Over == nil:
		return invalid("metadata.uid", "uid mismatch: the object specifies a uid, and no existing object was found", hint)
	case version != "" && version != "0" && (s.Over != nil || !b.request.once()):
		return invalid("metadata.resourceVersion",
			"the object has been modified: with a resourceVersion it is created once, and every later apply conflicts",
			hint)
	}
	return nil
}
