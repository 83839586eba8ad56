package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/fluxcrd"
	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/policy"
	"flate/internal/cache/memo"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/store"
)

// resolve finds the kind and the CRD of each object, asking once for each type.
func (b *batch) resolve() []*subject {
	types := map[store.Type]subject{}
	subjects := make([]*subject, len(b.objects))
	for i, o := range b.objects {
		t := store.Type{APIVersion: o.APIVersion, Kind: o.ID.Kind}
		s, known := types[t]
		if !known {
			s.info, _ = b.Kinds.Lookup(b.r, t.APIVersion, t.Kind)
			switch s.info.Provider {
			case kinds.Defined:
				s.crd = kinds.Definition(b.r, o.ID.GroupKind())
			case kinds.Flux:
				s.crd = b.fluxDefinition(s.info.Plural, o.ID.Group)
			default:
			}
			types[t] = s
		}
		s.Object = o
		subjects[i] = &s
	}
	return subjects
}

// fluxDefinition returns the CRD of one of Flux's kinds. Unless the tree rules it out, Flux Operator has installed it.
func (b *batch) fluxDefinition(plural, group string) *manifest.Object {
	minor := int(b.Facts.Flux.Minor())
	if widened := fluxcrd.ByOperator(minor, plural, group); widened != nil &&
		(b.open || store.Ask(b.r, func(r *store.Reader) bool { return len(r.List(manifest.FluxInstance, nil)) > 0 })) {
		return widened
	}
	return fluxcrd.Get(minor, plural, group)
}

var digests sync.Map // *manifest.Object to string

// digest hashes a CRD once, however many batches use it.
func digest(crd *manifest.Object) string {
	if crd == nil {
		return ""
	}
	known, ok := digests.Load(crd)
	if !ok {
		known, _ = digests.LoadOrStore(crd, memo.KeyOf(crd.JSON()).String())
	}
	sum, _ := known.(string)
	return sum
}

// intrinsic returns the verdict of the checks that need only the object and its
// CRD. That there is nothing to say is remembered, unless the object holds a
// secret value: even a hash of one would let a guess at it be tested.
func (b *batch) intrinsic(s *subject) (found []diag.Diagnostic) {
	if len(s.Secrets) > 0 {
		return b.inspect(s, s.Copy())
	}
	text := s.JSON()
	if s.Defines != nil {
		text = digest(s.Object)
	}
	b.Memo.Check(memo.KeyOf("admission", fmt.Sprint(b.server, s.info.Provider), digest(s.crd), text), func() bool {
		found = b.inspect(s, s.Copy())
		return len(found) == 0
	})
	return found
}

func (s *subject) version() string { return s.APIVersion[strings.LastIndex(s.APIVersion, "/")+1:] }

// schema returns nil for an object that has none to be judged by.
func (s *subject) schema() *custom.Schema {
	if s.crd == nil {
		return nil
	}
	return custom.Load(s.crd, s.version())
}

// name gives content the name that the server would make up, if it would.
func (b *batch) name(s *subject, content map[string]any) {
	if metadata := manifest.Field[map[string]any](content, "metadata"); metadata != nil && b.namesIt(s) {
		const longestPrefix = 58
		prefix := manifest.Field[string](metadata, "generateName")
		metadata["name"] = prefix[:min(len(prefix), longestPrefix)] + "xxxxx"
	}
}

// inspect types and validates content as an object of the subject's kind. It changes content.
func (b *batch) inspect(s *subject, content map[string]any) []diag.Diagnostic {
	b.name(s, content)
	if s.info.Provider != kinds.Kubernetes {
		if schema := s.schema(); schema != nil {
			return schema.Validate(content, b.server)
		}
		if s.info.Provider == kinds.Declared {
			return native.CheckMetadata(content["metadata"], b.server) // an aggregated API has its own rules for names
		}
		return custom.ValidateMetadata(content, b.server)
	}
	if s.Defines != nil {
		return custom.ValidateDefinition(content, b.server)
	}
	found := native.Check(content, b.server)
	obj := native.Decode(content)
	// A Pod is validated once its namespace has given it defaults.
	if _, isPod := obj.(*corev1.Pod); isPod || obj == nil || native.Refused(found) {
		return found
	}
	found = append(found, native.Validate(obj, b.server)...)
	if s.ID.Is(policy.Kind) && !native.Refused(found) {
		if p, err := policy.Load(s.Object); err == nil {
			found = append(found, p.Refusals()...)
		}
	}
	if strings.HasSuffix(s.ID.Kind, "WebhookConfiguration") && !native.Refused(found) {
		found = append(found, policy.WebhookRefusals(s.Object)...)
	}
	return found
}

func (b *batch) validate(s *subject) []diag.Diagnostic {
	if found := b.exported(s); found != nil {
		return found
	}
	found := b.intrinsic(s)
	if !native.Refused(found) {
		return found
	}
	if live := b.foreign(s); live != nil {
		found = b.inspect(s, merge(live.Copy(), s.Copy()))
	}
	return b.excuse(s, b.relax(s, found))
}

// head returns text that holds an object's metadata. It spares a search through the schemas of a CRD.
func head(o *manifest.Object) string {
	if o.Defines == nil {
		return o.JSON()
	}
	text, _, _ := strings.Cut(o.JSON(), `},"spec":{`)
	return text
}

// byHelm reports whether an object is applied once, by Helm, and not again at every reconciliation.
func byHelm(o *manifest.Object) bool {
	const label = "helm.toolkit.fluxcd.io/name"
	// In another object than a CRD, a selector or a template may have the label too.
	return strings.Contains(head(o), `"`+label+`":`) && (o.Defines != nil || o.Labels()[label] != "")
}

// exported refuses the fields that only a live object has.
func (b *batch) exported(s *subject) []diag.Diagnostic {
	text := head(s.Object)
	if b.server.ClientSide || !strings.Contains(text, `"uid":"`) && !strings.Contains(text, `"resourceVersion":"`) && !strings.Contains(text, `"managedFields":[`) {
		return nil
	}
	const hint = "the manifest was exported from a cluster: remove this field"
	metadata := s.Copy()["metadata"]
	switch version := manifest.Field[string](metadata, "resourceVersion"); {
	case len(manifest.Field[[]any](metadata, "managedFields")) > 0:
		return refuse("metadata.managedFields", "metadata.managedFields must be nil", hint)
	case manifest.Field[string](metadata, "uid") != "" && b.foreign(s) == nil:
		return refuse("metadata.uid", "uid mismatch: the object specifies a uid, and no existing object was found", hint)
	case version != "" && version != "0" && !byHelm(s.Object):
		return refuse("metadata.resourceVersion", "the object has been modified: with a resourceVersion it is created once, and every later apply conflicts", hint)
	}
	return nil
}

// foreign returns the live object that an apply is merged into: one that another field manager made.
func (b *batch) foreign(s *subject) *manifest.Object {
	live, ok := b.r.Preexisting(s.ID)
	if !ok {
		if live, ok = b.r.WithoutOwn().Get(s.ID); !ok || byHelm(live) == byHelm(s.Object) {
			return nil
		}
	}
	if live.APIVersion != s.APIVersion {
		return nil
	}
	return live
}

// merge lays an applied object over a live one, much as server-side apply does.
func merge(live, applied map[string]any) map[string]any {
	if typed := native.Decode(live); typed != nil {
		if merged, err := strategicpatch.StrategicMergeMapPatch(live, applied, typed); err == nil {
			return merged
		}
		return applied
	}
	merged := maps.Clone(applied)
	for key, value := range live {
		under, isMap := value.(map[string]any)
		if over, both := applied[key].(map[string]any); isMap && both {
			merged[key] = merge(under, over)
		} else if _, set := applied[key]; !set {
			merged[key] = value
		}
	}
	return merged
}

// excuse turns into warnings the refusals that the real cluster may not make.
func (b *batch) excuse(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	const ssa = "kustomize.toolkit.fluxcd.io/ssa"
	// The annotation is how a manifest patches an object that the distribution installs.
	partial := b.open && strings.EqualFold(s.Annotations()[ssa], "merge") && !b.r.WithoutOwn().Exists(s.ID) &&
		!native.Refused(native.Check(s.Content(), b.server))
	found = slices.Clone(found)
	for i, d := range found {
		switch {
		case d.Severity != diag.Error:
		case s.unknownAt(d):
			found[i] = doubt(d)
		case partial:
			found[i].Severity, found[i].Code = diag.Warning, diag.PartialObject
			found[i].Hint = "this is valid only if merged into an object that exists; add that one to --cluster-state"
		}
	}
	return found
}

// unknownAt reports whether a value or key that is unknown may have caused a refusal.
func (s *subject) unknownAt(d diag.Diagnostic) bool {
	if _, present := manifest.ValueAt(s.Content(), d.Field); s.AnyKey && !present && strings.HasPrefix(d.Field, "data") {
		return true // it is a copy of something whose keys are not known
	}
	if !placeholder.In(s.JSON()) {
		return false
	}
	value, ok := manifest.ValueAt(s.Content(), d.Field)
	if !ok && s.ID.Is(manifest.Secret) {
		value, _ = manifest.ValueAt(s.Content(), strings.Replace(d.Field, "data[", "stringData[", 1))
	}
	// A built-in rule quotes the value that it dislikes, while a CRD's may look at all below its field.
	if _, isMap := value.(map[string]any); isMap && s.info.Provider == kinds.Kubernetes {
		value = nil
	}
	text, _ := manifest.AppendJSON(nil, value)
	return placeholder.In(d.Message) || placeholder.In(string(text))
}
