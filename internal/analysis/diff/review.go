package diff

import (
	"slices"

	"flate/internal/manifest"
	"flate/internal/simulate"
	"flate/internal/store"
)

// A Review is what a change would do to the clusters. It holds no secret value
// unless [Options.ShowSecrets] is set, and every list in it is sorted.
type Review struct {
	Plan Plan `json:"plan"`
	// Summary counts the changes, and Owners holds them by owner.
	Summary Counts  `json:"summary"`
	Owners  []Owner `json:"owners"`
	// Clusters names all that were compared.
	Clusters []string `json:"clusters"`
	// Against is set if they were compared with that cluster, and not with a baseline.
	Against string    `json:"against,omitempty"`
	Dangers []Finding `json:"dangers"`
	// NewFailures are those that the change brings, Repaired those that it ends,
	// and StandingFailures those that both sides have.
	NewFailures      []Failure `json:"newFailures"`
	Repaired         []Failure `json:"repaired"`
	StandingFailures []Failure `json:"standingFailures"`
	Charts           []Bump    `json:"charts"`
	Images           []Bump    `json:"images"`
	// NewImages holds those that a cluster has not named before.
	NewImages []string  `json:"newImages"`
	Notes     []Finding `json:"notes"`
	// Effects and Releases say what happens in the cluster, and Statuses how each Flux object ends.
	Effects  []Effect          `json:"effects"`
	Releases []Release         `json:"releases"`
	Statuses []simulate.Status `json:"statuses"`
	// Changes holds the differences between what the two trees ask for, sorted by owner.
	Changes []Change `json:"changes"`

	// Strict tells that a file has changed, and that Statuses is the verdict of a closed world.
	Strict bool `json:"-"`
}

// Empty reports whether there is nothing to review.
func (r *Review) Empty() bool {
	return len(r.Changes)+len(r.Dangers)+len(r.NewFailures)+len(r.Repaired)+len(r.Charts)+
		len(r.Effects)+len(r.Releases)+len(r.Notes) == 0
}

// Unaccepted returns the dangers that nobody has said to be intended.
func (r *Review) Unaccepted() []Finding {
	return slices.DeleteFunc(slices.Clone(r.Dangers), func(f Finding) bool { return f.Accepted })
}

// Broken returns the new failures that Flux would have.
func (r *Review) Broken() []Failure {
	return slices.DeleteFunc(slices.Clone(r.NewFailures), func(f Failure) bool { return f.Unchecked })
}

// Unchecked returns the new failures that say nothing about the tree.
func (r *Review) Unchecked() []Failure {
	return slices.DeleteFunc(slices.Clone(r.NewFailures), func(f Failure) bool { return !f.Unchecked })
}

// An Effect is what becomes of one object in the cluster.
type Effect struct {
	Object manifest.ID         `json:"object"`
	Effect simulate.EffectType `json:"effect"`
	// Race tells that the order of reconciliations decides. Effect is then the gravest that can come.
	Race bool `json:"race,omitempty"`
	Scope
}

// A Release is what Helm does to one. Namespace is that in which it is stored.
type Release struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Actions and Hooks hold each once, in the order in which they first come.
	Actions []string      `json:"actions"`
	Hooks   []manifest.ID `json:"hooks"`
	Scope
}

// Scope says where something holds. What is the same in several clusters is listed once.
type Scope struct {
	// Clusters holds names. That of a cluster reached through spec.kubeConfig is "hub via namespace/name".
	Clusters []string `json:"clusters"`
}

// Type says what happens to an object, or to a part of one.
type Type string

// The types. Only a list is Reordered.
const (
	Added     Type = "added"
	Changed   Type = "changed"
	Removed   Type = "removed"
	Reordered Type = "reordered"
)

// Deleted is the state of an object that Flux would delete.
const Deleted store.State = "deleted"

// A Change is one object that differs.
type Change struct {
	Type Type `json:"type"`
	// Object has "<hash>" in place of the hash of a generated name.
	Object manifest.ID `json:"object"`
	Owner  manifest.ID `json:"owner"`
	// PreviousOwner is set if the object moves to Owner.
	PreviousOwner manifest.ID `json:"previousOwner,omitzero"`
	// State is [Deleted], or that of a Flux object after the change, or else empty.
	State store.State `json:"state,omitempty"`
	// Remark says what the edits do not, such as whether a removed object is pruned.
	Remark string `json:"remark,omitempty"`
	Edits  []Edit `json:"edits"`
	// Brief, if set, says the same as Edits in less room: see [Change.Shown].
	Brief []Edit `json:"brief,omitempty"`
	Scope

	// Before and After are the whole object as it is shown, or nil. They are
	// those of the first cluster.
	Before map[string]any `json:"-"`
	After  map[string]any `json:"-"`
}

// Shown returns the edits for a person to read: those of a CRD as its fields, and those of a document in a string by path.
func (c Change) Shown() []Edit {
	if c.Brief != nil {
		return c.Brief
	}
	return c.Edits
}

// An Edit is one difference within an object.
type Edit struct {
	// Path holds keys, and the names or positions of list items, joined by dots.
	// It is empty for the whole object.
	Path string `json:"path"`
	Type Type   `json:"type"`
	// From and To are raw YAML. For a list they hold only the items that go and come.
	From any `json:"from,omitzero"`
	To   any `json:"to,omitzero"`
}

// A Finding is a danger or a note.
type Finding struct {
	Code   string      `json:"code"`
	Object manifest.ID `json:"object"`
	// Message goes on from the object's name: "would restart".
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Accepted marks a danger that is intended.
	Accepted bool `json:"accepted,omitempty"`
	Scope

	// Owner applies the object. It is zero if Message does not name that.
	Owner manifest.ID `json:"-"`
}

// A Failure is a Flux object that is not ready for a reason of its own.
type Failure struct {
	Object  manifest.ID `json:"object"`
	Reason  string      `json:"reason"`
	Message string      `json:"message"`
	// Location is "file:line", if that is known.
	Location string `json:"location,omitempty"`
	Hint     string `json:"hint,omitempty"`
	// Blocks counts the Flux objects that wait on it.
	Blocks int `json:"blocks"`
	// Unchecked tells that a host did not answer, or that flate met trouble of its own. Flux may succeed.
	Unchecked bool `json:"unchecked,omitempty"`
	Scope
}

// A Bump is a chart or an image that changes its version.
type Bump struct {
	Name string `json:"name"`
	// From is empty for one that is new to its owners, and To for one that is replaced.
	From   string        `json:"from"`
	To     string        `json:"to"`
	Owners []manifest.ID `json:"owners"`
	Scope
}
