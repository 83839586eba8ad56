package store

import (
	"fmt"
	"maps"
	"slices"

	"flate/internal/diag"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/trouble"
)

// State is the one word that every view uses for an object.
type State string

// The states.
const (
	// Ready is Ready=True.
	Ready State = "ready"
	// Pending waits for something that is absent or not ready.
	Pending State = "pending"
	// Degraded has failed.
	Degraded State = "degraded"
	// Suspended is not reconciled, and is no failure.
	Suspended State = "suspended"
	// Unknown cannot be decided offline. Whatever only waits for it goes on.
	Unknown State = "unknown"
)

// Status is what a controller says about its object.
type Status struct {
	State State
	// Reason and Message are those of Flux's Ready condition.
	Reason, Message string
	// WaitsFor names the objects, absent or not ready, that keep this one back.
	// If one of them has failed, this one is reported beneath it and not as a cause.
	WaitsFor []manifest.ID
	// Causes explain a state other than Ready, with file, field and fix. With
	// none, Message is the cause. Severity, Code and Unit are filled in later.
	Causes []diag.Diagnostic
	// Unreachable marks an Unknown object that flate could not work out: its host
	// did not answer, or flate met [trouble] of its own.
	Unreachable bool

	// Behind marks the status of an object that has not yet seen the commit.
	Behind bool

	// Artifact is that of a source. One that fails or is suspended keeps its last, and Outdated says that its spec has
	// changed since.
	Artifact *artifact.Artifact
	Outdated bool
	// Artifacts holds what an ArtifactGenerator made, by NAMESPACE/NAME.
	Artifacts map[string]*artifact.Artifact
	// Fields holds the rest of .status, such as exportedInputs or lastAppliedRevision.
	Fields Fields
}

// Fields are those of a status, kept as text since few are ever read. The zero value has none.
type Fields struct{ body *manifest.Object }

// FieldsOf returns those of raw YAML.
func FieldsOf(status map[string]any) Fields {
	body, _ := manifest.New(status) // raw YAML always encodes
	return Fields{body}
}

// Copy returns them as raw YAML, or nil.
func (f Fields) Copy() map[string]any {
	if f.body == nil {
		return nil
	}
	return f.body.Copy()
}

// Succeed returns a Ready status.
func Succeed(reason, format string, args ...any) Status {
	return Status{State: Ready, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Fail returns a Degraded status. If an error among args is flate's own
// [trouble], nothing is known about the object, and the status is Unreachable.
func Fail(reason, format string, args ...any) Status {
	status := Status{State: Degraded, Reason: reason, Message: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		if err, ok := arg.(error); ok && trouble.Is(err) {
			status.State, status.Unreachable = Unknown, true
		}
	}
	return status
}

// Wait returns a Pending status that waits for id.
func Wait(id manifest.ID, reason, format string, args ...any) Status {
	return Status{State: Pending, Reason: reason, Message: fmt.Sprintf(format, args...), WaitsFor: []manifest.ID{id}}
}

// Suspend returns the status of a suspended object.
func Suspend() Status { return Status{State: Suspended, Message: "reconciliation is suspended"} }

// Disable returns the status of an object that an annotation suspends, which Flux shows as Ready.
func Disable() Status {
	status := Suspend()
	status.Reason = "ReconciliationDisabled"
	return status
}

// At returns s with one cause: its message, at a field of its own object, with a hint.
func (s Status) At(field, hint string) Status {
	s.Causes = []diag.Diagnostic{{Message: s.Message, Field: field, Hint: hint}}
	return s
}

// Undecided returns s as Unknown, for a failure that may not happen in the real cluster.
func (s Status) Undecided() Status {
	s.State = Unknown
	return s
}

// Failed reports whether Flux would show the object as not ready.
func (s Status) Failed() bool { return s.State == Pending || s.State == Degraded }

// Equal reports whether a reader could not tell the two apart.
func (s Status) Equal(other Status) bool {
	return s.State == other.State && s.Reason == other.Reason && s.Message == other.Message &&
		s.Unreachable == other.Unreachable && s.Behind == other.Behind && s.Outdated == other.Outdated &&
		slices.Equal(s.WaitsFor, other.WaitsFor) &&
		s.Artifact.Equal(other.Artifact) && maps.EqualFunc(s.Artifacts, other.Artifacts, (*artifact.Artifact).Equal) &&
		s.Fields.body.Equal(other.Fields.body)
}
