// Package diag holds diagnostics: what went wrong or looks wrong, where, and
// what to try. They are data, so they can be sorted, memoised and printed in any format.
package diag

import (
	"cmp"
	"strings"

	"flate/internal/manifest"
)

// Severity says whether a diagnostic makes the run fail.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Refusal says how the API server refused an object, where that decides what follows.
type Refusal uint8

// The sorts of refusal. Any other is zero.
const (
	// Invalid is what Flux takes for an immutable field: with force, it deletes the live object.
	Invalid Refusal = iota + 1
	// UnknownField is a field that the schema lacks.
	UnknownField
)

// Certainty says whether a failure would happen whatever the values are that flate does not know.
type Certainty uint8

const (
	// Unjudged is for a message that quotes the value which it dislikes: it is in doubt if that is a placeholder.
	Unjudged Certainty = iota
	// Certain means that no unknown value can have caused the failure.
	Certain
	// InDoubt means that one can. An object all of whose failures are in doubt is not red.
	InDoubt
)

// A Diagnostic is one finding. No secret value ever enters one.
type Diagnostic struct {
	Severity Severity
	// Code is the stable id of a warning, such as "empty-variable", or Flux's
	// reason for a failure, such as "BuildFailed".
	Code    string
	Message string
	// Hint is the likely fix.
	Hint string
	// Refusal is set on some errors of the API server.
	Refusal   Refusal
	Certainty Certainty

	// Unit is the Flux object whose reconciliation raised it. The scheduler sets it.
	Unit manifest.ID
	// Object is the rendered object that it is about, or nil for Unit itself.
	// It need not be in the store: it may be the one that was refused.
	Object *manifest.Object `json:"-"`
	// IsExample tells that Object stands for all of the unit's objects that the message is true of.
	IsExample bool
	// Field is a path in that object, such as "spec.ports[0].name".
	Field string
	// Related is the other object that a warning is owed to, if any. Those that share it have one cause.
	Related manifest.ID

	// File and Line are set where the cause is a file rather than an object.
	// File is relative to the artifact of Source, or to this machine if that is zero.
	Source manifest.ID
	File   string
	Line   int
}

// Subject returns the ID of the object that the diagnostic is about.
func (d Diagnostic) Subject() manifest.ID {
	if d.Object != nil {
		return d.Object.ID
	}
	return d.Unit
}

// An Identity is what a finding keeps from one state of a repository to the next, though lines and list items move.
type Identity struct {
	Severity      Severity
	Unit, Subject manifest.ID
	File, Message string
}

// Identity returns that of the diagnostic.
func (d Diagnostic) Identity() Identity {
	subject := d.Subject()
	if d.IsExample {
		subject = d.Unit
	}
	return Identity{d.Severity, d.Unit, subject, d.File, d.Message}
}

// Downgrade returns an error as a warning with an id, and a hint that says why it is no error.
func (d Diagnostic) Downgrade(code, hint string) Diagnostic {
	d.Severity, d.Code, d.Hint = Warning, code, hint
	return d
}

// Compare orders diagnostics: errors first, then by unit, subject, code and text.
func Compare(a, b Diagnostic) int {
	return cmp.Or(
		strings.Compare(string(a.Severity), string(b.Severity)),
		a.Unit.Compare(b.Unit),
		a.Subject().Compare(b.Subject()),
		strings.Compare(a.Code, b.Code),
		strings.Compare(a.Field, b.Field),
		strings.Compare(a.Message, b.Message),
	)
}
