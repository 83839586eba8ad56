// Package explain says why an object is in the cluster, and why it has the
// values that it has. Call [Explain], and print the result with [Formats].
package explain

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/helmrelease"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag/suggest"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
	"flate/internal/store"
)

// An Explanation is about one owner's version of an object in one cluster. Positions read "file:line".
type Explanation struct {
	Cluster string      `json:"cluster"`
	Target  string      `json:"target,omitempty"`
	Object  manifest.ID `json:"object"`
	// State is that of a Flux object. Remark says how any other came to be, unless it was simply applied.
	State  store.State `json:"state,omitempty"`
	Remark string      `json:"remark,omitempty"`
	// Owners goes from the root down.
	Owners []Link `json:"owners"`
	At     string `json:"at,omitempty"`
	// Template is that of a chart or a ResourceSet.
	Template string `json:"template,omitempty"`

	Field     *Value  `json:"field,omitempty"`
	Edits     []Link  `json:"edits,omitempty"`
	Variables []Value `json:"variables,omitempty"`
	Values    []Value `json:"values,omitempty"`
	// Waits leads from what is not ready down to Causes.
	Waits  []Link  `json:"waits,omitempty"`
	Causes []Cause `json:"causes,omitempty"`
}

// A Link is an object or a setting, and where it is written.
type Link struct {
	Name  string `json:"name"`
	State string `json:"state,omitempty"`
	At    string `json:"at,omitempty"`
}

// A Value is a field, a variable or a chart's value, and where it came from.
type Value struct {
	Name  string `json:"name"`
	Value any    `json:"value"`
	From  string `json:"from,omitempty"`
	At    string `json:"at,omitempty"`
	// Unread marks a value that the chart does not read.
	Unread bool `json:"unread,omitempty"`
}

// A Cause is why something is not ready.
type Cause struct {
	Message string `json:"message"`
	At      string `json:"at,omitempty"`
	Hint    string `json:"hint,omitempty"`
}

// Options narrow an explanation.
type Options struct {
	// Field is a path in the object or, for a HelmRelease, in its values. It may be empty.
	Field string
}

type inquiry struct {
	Options
	subject
	cluster *simulate.Cluster
	finder  *locate.Finder
}

// Explain explains each version of the object that a query names.
func Explain(result *simulate.Result, query Query, options Options) ([]Explanation, error) {
	found, err := query.find(result)
	if err != nil {
		return nil, err
	}
	var all []Explanation
	var lacking error
	for i, c := range result.Clusters {
		finder := locate.New(c.Result, result.Checkout.Tree())
		for _, s := range found[i] {
			if e, err := (inquiry{options, s, c, finder}).explain(); err == nil {
				all = append(all, e)
			} else {
				lacking = err
			}
		}
	}
	if all == nil {
		return nil, lacking
	}
	return all, nil
}

var remarks = map[manifest.Role]string{
	manifest.Implied:     "created only if it is absent",
	manifest.Internal:    "made by its owner's controller",
	manifest.Preexisting: "there before Flux starts",
	manifest.Promised:    "promised: its values are not known offline",
}

func (q inquiry) explain() (Explanation, error) {
	o, typed := q.Object, q.Field
	var within string
	q.Field, within = resolve(o, typed)
	e := Explanation{
		Cluster: q.cluster.Name, Target: q.target, Object: o.ID, Remark: remarks[o.Role], Owners: []Link{},
		At: q.finder.Field(q.Owner, o, "").String(), Template: o.Origin.Template,
	}
	for _, id := range q.owners() {
		e.Owners = append(e.Owners, q.link(id))
	}
	for _, edit := range q.finder.Edits(q.Owner, o, q.Field) {
		e.Edits = append(e.Edits, Link{Name: edit.What, At: edit.At.String()})
	}
	e.Edits = append(e.Edits, q.mutations()...)
	if !q.applied {
		e.Remark = "rendered, but not applied"
		q.trace(&e, q.cluster.Unit(q.Owner))
	} else if u := q.cluster.Unit(o.ID); u != nil && q.target == "" && slices.Contains(q.cluster.Listed(), u) {
		e.State, e.Values = u.Status.State, q.values(u)
		q.trace(&e, u)
	}
	value, found := manifest.ValueAt(o.Content(), q.Field)
	e.Variables = q.variables(value)
	if q.Field == "" || !found && len(e.Values) > 0 {
		return e, nil
	}
	if !found {
		return e, q.noField()
	}
	if within != "" {
		value, _ = manifest.ValueAt(manifest.Document(manifest.ScalarText(value)), within)
	}
	e.Field = &Value{Name: typed, Value: value, At: q.finder.Field(q.Owner, o, q.Field).String()}
	atRelease := e.Field.At == q.finder.Unit(q.Owner, "spec.values").String() ||
		e.Field.At == q.finder.Unit(q.Owner, "").String()
	if q.Owner.Is(manifest.HelmRelease) && atRelease {
		e.Field.From, e.Field.At = "the chart: no value of the release is like it", ""
	}
	return e, nil
}

// resolve reads a path as a review prints it. It returns the field, and the rest of the path if that leads into a
// document in the field.
func resolve(o *manifest.Object, path string) (field, within string) {
	field, rest := manifest.SplitPath(o.Content(), path)
	value, _ := manifest.ValueAt(o.Content(), field)
	text, _ := value.(string)
	if _, found := manifest.ValueAt(manifest.Document(text), rest); found {
		return field, rest
	}
	if key, isData := strings.CutPrefix(path, "data."); isData && o.ID.Is(manifest.Secret) &&
		o.Content()["stringData"] != nil {
		return resolve(o, "stringData."+key)
	}
	return field + rest, ""
}

func (q inquiry) noField() error {
	steps, _ := manifest.FollowPath(q.Object.Content(), q.Field)
	var holder any = q.Object.Content()
	if len(steps) > 0 {
		holder = steps[len(steps)-1].Value
	}
	keys := slices.Sorted(maps.Keys(manifest.Field[map[string]any](holder)))
	hint := suggest.Hint(manifest.PathSteps(q.Object.Content(), q.Field)[len(steps)].Key, keys)
	if hint == "" && keys != nil {
		hint = "at that level it has " + strings.Join(keys, ", ")
	}
	return fmt.Errorf("%s has no field %s\n  hint: %s", q.Object.ID, q.Field,
		cmp.Or(hint, "write a path such as spec.template.spec.containers[0].image"))
}

func (q inquiry) owners() []manifest.ID {
	if q.Owner.IsZero() {
		return nil
	}
	return append(q.cluster.Owners(q.Owner), q.Owner)
}

func (q inquiry) link(id manifest.ID) Link {
	link := Link{Name: id.String(), At: q.finder.Unit(id, "").String()}
	if u := q.cluster.Unit(id); u != nil {
		link.State = string(u.Status.State)
	} else if len(q.cluster.Store.Claims(store.Key{ID: id})) == 0 {
		link.State = "absent"
	}
	return link
}

// trace follows what a unit waits for, down to the first that is not ready for a reason of its own.
func (q inquiry) trace(e *Explanation, u *scheduler.Unit) {
	if u.Status.State == store.Ready || u.Status.State == store.Suspended {
		return
	}
	if u.ID != q.Object.ID {
		e.Waits = append(e.Waits, q.link(u.ID))
	}
	for seen := []*scheduler.Unit{u}; ; {
		i := slices.IndexFunc(u.Status.WaitsFor, func(id manifest.ID) bool {
			next := q.cluster.Unit(id)
			return next != nil && (next.Status.Failed() || next.Status.State == store.Unknown && !u.Status.Failed())
		})
		if i < 0 {
			for _, id := range u.Status.WaitsFor {
				e.Waits = append(e.Waits, q.link(id))
			}
			break
		}
		u = q.cluster.Unit(u.Status.WaitsFor[i])
		e.Waits = append(e.Waits, q.link(u.ID))
		if again := slices.Index(seen, u); again >= 0 {
			// The first member of a cycle names it.
			u = slices.MinFunc(seen[again:], func(a, b *scheduler.Unit) int { return a.ID.Compare(b.ID) })
			break
		}
		seen = append(seen, u)
	}
	for _, d := range u.Status.Causes {
		e.Causes = append(e.Causes, Cause{
			Message: d.Subject().String() + ": " + d.Message, At: q.finder.Diagnostic(d).String(), Hint: d.Hint,
		})
	}
}

// variables returns those that went into the object. With a field, whose value
// is given, they are those in it, and those in an owner whose value it holds.
func (q inquiry) variables(value any) (found []Value) {
	o := q.Object
	for _, id := range slices.Backward(q.owners()) {
		u := q.cluster.Unit(id)
		if u == nil {
			break
		}
		if detail, ok := u.Detail.(*kustomization.Detail); ok {
			text, direct := locate.Built(u, o).JSON(), id == q.Owner
			if written, ok := manifest.ValueAt(locate.Built(u, o).Content(), q.Field); ok && direct {
				text = manifest.ScalarText(written)
			}
			for _, name := range detail.VariablesIn(text) {
				v := detail.Variables[name]
				holds := v.Value != "" && value != nil && strings.Contains(manifest.ScalarText(value), v.Value)
				if direct && (q.Field == "" || value != nil) || holds && q.Field != "" {
					found = append(found, q.variable(name, v))
				}
			}
		}
		o = u.Object
	}
	return found
}

func (q inquiry) variable(name string, v kustomization.Variable) Value {
	value := Value{Name: name, Value: v.Value, From: v.From.String(), At: q.finder.Variable(name, v).String()}
	if v.From.IsZero() {
		value.Value, value.From = nil, "not set, so its default counts"
	} else if v.From.Is(manifest.Kustomization) {
		value.From = "spec.postBuild.substitute of " + value.From
	}
	return value
}

// valuesField matches what may come before the path of a value.
var valuesField = regexp.MustCompile(`^(spec\.)?values(\.|$)`)

// values returns those of a release that lie at or below the field.
func (q inquiry) values(u *scheduler.Unit) (found []Value) {
	detail, ok := u.Detail.(*helmrelease.Detail)
	if !ok {
		return nil
	}
	leaves, _ := detail.Values() // a release whose values fail has that as its cause
	prefix := valuesField.ReplaceAllString(q.Field, "")
	for _, leaf := range leaves {
		if name := strings.Join(leaf.Path, "."); prefix != "" && !strings.HasPrefix(name+".", prefix+".") &&
			!strings.HasPrefix(prefix, name+"[") {
			continue
		}
		value := Value{Name: leaf.Name(), Value: leaf.Value, From: leaf.Origin(), Unread: leaf.Unread}
		path := "[" + strings.Join(leaf.Path, "][") + "]"
		if !leaf.Object.IsZero() {
			value.At = q.finder.Value(leaf.Object, leaf.Key, manifest.PathSteps(nil, path)).String()
		} else if leaf.Field != "" {
			value.At = q.finder.Unit(u.ID, "spec.values"+path).String()
		}
		found = append(found, value)
	}
	return found
}
