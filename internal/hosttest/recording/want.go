package recording

import (
	"fmt"
	"slices"
	"testing"

	"flate/internal/hosttest"
)

// Want is what Flux did. Its Compare methods return each disagreement as a line of text.
type Want struct {
	Statuses []Status
	// Effects is set only for a merge.
	Effects *Effects

	objects []object
}

// A Status is the Ready condition in which a Flux object settled.
type Status struct {
	Kind, Namespace, Name string
	Ready, Suspended      bool
	Reason, Message       string
}

// Effects say what a merge did to each object, and which actions and hooks each release ran.
// Where Flux races, the outcomes are joined by " | ".
type Effects struct{ Objects, Releases, Hooks map[string]string }

func readWant(t testing.TB, sections hosttest.Files) Want {
	want := Want{objects: parseObjects(t, sections["objects.yaml"])}
	decode(t, sections["status.yaml"], &want.Statuses)
	decode(t, sections["effects.yaml"], &want.Effects)
	if len(want.Statuses) == 0 {
		t.Fatal("the case has no recording")
	}
	return want
}

func (s Status) id() string { return s.Kind + " " + s.Namespace + "/" + s.Name }

func (s Status) failed() bool { return !s.Ready && !s.Suspended }

const waiting = "DependencyNotReady"

// appliesNothing holds the reasons of the failures that come before anything is applied.
var appliesNothing = []string{
	waiting, "ArtifactFailed", "BuildFailed", "ChartMutateError", "InvalidCELExpression", "SourceNotReady", "ValuesError",
}

// Failed reports whether any object failed.
func (w Want) Failed() bool { return slices.ContainsFunc(w.Statuses, Status.failed) }

// RenderFailed reports whether an object failed so early that a command which only renders must notice.
func (w Want) RenderFailed() bool {
	return slices.ContainsFunc(w.Statuses, func(s Status) bool {
		return !s.Ready && s.Reason != waiting && slices.Contains(appliesNothing, s.Reason)
	})
}

// alwaysRecorded holds the kinds of which a recording lists every object.
var alwaysRecorded = []string{
	"ArtifactGenerator", "Bucket", "GitRepository", "HelmRelease", "HelmRepository", "Kustomization", "OCIRepository",
	"ResourceSet", "ResourceSetInputProvider",
}

// CompareStatuses compares the statuses that flate reported.
func (w Want) CompareStatuses(reported []Status) (faults []string) {
	left := map[string]Status{}
	for _, s := range reported {
		left[s.id()] = s
	}
	for _, want := range w.Statuses {
		got, ok := left[want.id()]
		delete(left, want.id())
		switch {
		case !ok && want.Kind != "HelmChart": // A HelmRelease need not show the chart that it makes for itself.
			faults = append(faults, want.id()+" is not reported")
		case ok && got.verdict() != want.verdict():
			faults = append(faults, fmt.Sprintf("%s is %s (%s); under Flux it is %s (%s)",
				want.id(), got.verdict(), got.Message, want.verdict(), want.Message))
		case ok && got.failed() && got.Message == "":
			faults = append(faults, want.id()+" fails without a message")
		}
	}
	for id, s := range left {
		if slices.Contains(alwaysRecorded, s.Kind) {
			faults = append(faults, id+" does not exist under Flux")
		}
	}
	slices.Sort(faults)
	return faults
}

// verdict is what must agree. Controllers other than the Kustomization's pass through several reasons while they retry.
func (s Status) verdict() string {
	switch {
	case s.Suspended:
		return "suspended"
	case s.Ready:
		return "ready"
	case s.Kind == "Kustomization" || s.Reason == waiting:
		return "not ready, for " + s.Reason
	}
	return "not ready"
}
