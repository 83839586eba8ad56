package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Role says how an object came to exist. Where several owners provide one
// object, readers see the one with the lowest Role.
type Role uint8

const (
	// Applied objects are sent to the API server by their owner.
	Applied Role = iota
	// Implied objects are applied only to make sure that they exist, like the
	// Namespace of install.createNamespace.
	Implied
	// Internal objects are made by a controller for itself and are not printed.
	Internal
	// Preexisting objects are there before Flux starts.
	Preexisting
	// Promised objects will be made by something that flate cannot run. Their
	// values are placeholders.
	Promised
)

// Printed reports whether objects of this role are part of the rendered output.
func (r Role) Printed() bool { return r <= Implied }

// Origin says where to look for the text that an object was made from.
type Origin struct {
	// Source is the Flux source that Files are relative to. It is zero when
	// they are paths on this machine.
	Source ID
	// Files holds every file that the build read, in the order read, so an
	// object's manifest precedes its patches. The slice is shared.
	Files []string
	// Template is the chart template, or the field of a ResourceSet, that made the object.
	Template string
}

// An Object is one Kubernetes object. It is shared between goroutines and never
// changed: copy the struct to set a field, and use [Object.Edit] for the content.
type Object struct {
	ID         ID
	APIVersion string
	Origin     Origin
	Role       Role
	// Secrets marks the fields that depend on a secret value. The data of a Secret needs no mark.
	Secrets []Mark
	// Seeded marks output of a chart's random, time or key functions, which is
	// predictable here and must not be applied.
	Seeded bool
	// Deleted marks a hook that Helm deletes once it has run. It is printed, and no reader finds it.
	Deleted bool
	// Assumed marks an object that nothing spells out, and that flate has made up.
	Assumed bool
	// AnyKey marks a promised Secret or ConfigMap that may hold keys beyond those it lists.
	AnyKey bool
	// Exports is the JSON of the status.exportedInputs that an input provider was
	// written with. Flux removes it, and offline it stands in for what would be fetched.
	Exports string
	// Defines summarises a CustomResourceDefinition, and is nil for other kinds.
	Defines *Definition
	// Manager is the field manager that applied the object. It is empty for what existed before Flux.
	Manager string
	// ClientSide marks an object that Helm sent as a create or a patch, and not as a server-side apply.
	ClientSide bool
	// Over is the live object that the apply landed on, which may have an Over of its own. It is nil for a creation.
	Over *Object
	// Mutation is what policies have made of the object as it landed. It is nil if none has changed it.
	Mutation *Mutation
	// Record is what a controller keeps in an Internal object for its later reconciliations.
	// The content changes when it does.
	Record fmt.Stringer

	body *body
}

// A Mutation is a change that MutatingAdmissionPolicies make on the server.
type Mutation struct {
	// Policies names them, in the order in which they ran.
	Policies []string
	// Patch is a JSON merge patch on the object as the server would otherwise store it. It may hold secret values.
	Patch string
}

// body holds the content as canonical JSON, which is small and cheap to compare.
// Most objects are only ever printed, so the map is made on first use.
type body struct {
	json    string
	decode  sync.Once
	content map[string]any
	derived atomic.Pointer[derived]
}

// New makes an Object of content, which the caller may go on using.
func New(content map[string]any) (*Object, error) {
	text, err := AppendJSON(nil, content)
	if err != nil {
		return nil, err
	}
	o := &Object{body: &body{json: string(text)}}
	o.identify(content)
	return o, nil
}

func (o *Object) identify(content map[string]any) {
	o.APIVersion = Field[string](content, "apiVersion")
	o.ID = KindOf(o.APIVersion, Field[string](content, "kind")).Named(
		Field[string](content, "metadata", "namespace"), Field[string](content, "metadata", "name"))
	o.Defines = nil
	if o.ID.Is(CRD) {
		o.Defines = define(content)
	}
}

// JSON returns the content as compact JSON with sorted keys. Equal content gives equal text.
func (o *Object) JSON() string { return o.body.json }

// Content returns the content, which is shared and must not be changed. Whole
// numbers are int64 and others float64, as in an Unstructured.
func (o *Object) Content() map[string]any {
	o.body.decode.Do(func() { o.body.content = o.Copy() })
	return o.body.content
}

// Copy returns the content as a map that the caller owns.
func (o *Object) Copy() map[string]any {
	content, _ := (&decoder{text: o.body.json}).value().(map[string]any)
	return content
}

// Edit returns a copy of the object whose content has passed through change.
func (o *Object) Edit(change func(content map[string]any)) (*Object, error) {
	content := o.Copy()
	change(content)
	text, err := AppendJSON(make([]byte, 0, len(o.body.json)), content)
	if err != nil {
		return nil, err
	}
	edited := *o
	edited.body = &body{json: string(text)}
	edited.identify(content)
	return &edited, nil
}

// WithContentOf returns a copy of the object that has the content of another, and its marks.
func (o *Object) WithContentOf(other *Object) *Object {
	changed := *o
	changed.ID, changed.APIVersion, changed.Defines = other.ID, other.APIVersion, other.Defines
	changed.body, changed.Secrets = other.body, other.Secrets
	return &changed
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Decode fills a typed API struct from the object. Unknown fields are ignored.
func (o *Object) Decode(into any) error {
	err := kjson.Unmarshal([]byte(o.body.json), into)
	if err == nil {
		return nil
	}
	// The value is named, since it may be a placeholder, which makes the failure uncertain.
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		Leaves(o.Content(), func(path string, leaf any) bool {
			text, isText := leaf.(string)
			if isText && mismatch.Value == "string" && listIndex.ReplaceAllString(path, "") == mismatch.Field {
				err = fmt.Errorf("%s must be of type %s, not %q", path, mismatch.Type, text)
			}
			return errors.Is(err, mismatch)
		})
	}
	return fmt.Errorf("%s is malformed: %w", o.ID, err)
}

// SameField reports whether two objects have the same value at a path.
func SameField(a, b *Object, path ...string) bool {
	return a.JSON() == b.JSON() || reflect.DeepEqual(Field[any](a.Content(), path...), Field[any](b.Content(), path...))
}

// IsHook reports whether the object is annotated as a hook of Helm.
func (o *Object) IsHook() bool {
	const annotation = "helm.sh/hook"
	return strings.Contains(o.JSON(), annotation) && o.Annotations()[annotation] != ""
}

// Labels returns the labels that are strings.
func (o *Object) Labels() map[string]string { return Strings(o.Content(), "metadata", "labels") }

// Annotations returns the annotations that are strings.
func (o *Object) Annotations() map[string]string {
	return Strings(o.Content(), "metadata", "annotations")
}

// SameName reports whether two objects are of one kind and name, in whatever namespaces.
func (o *Object) SameName(other *Object) bool {
	return o.ID.GroupKind() == other.ID.GroupKind() && o.ID.Name == other.ID.Name
}

// Equal reports whether readers could not tell the two apart. Either may be nil.
func (o *Object) Equal(other *Object) bool {
	if o == other || o == nil || other == nil {
		return o == other
	}
	return o.Role == other.Role && o.AnyKey == other.AnyKey && slices.EqualFunc(o.Secrets, other.Secrets, Mark.Equal) &&
		o.Exports == other.Exports && reflect.DeepEqual(o.Mutation, other.Mutation) && o.body.json == other.body.json &&
		o.Manager == other.Manager && o.ClientSide == other.ClientSide && o.Over.Equal(other.Over)
}
