package recording

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// An object is parsed by Kubernetes' own library, so that no fault of flate's parser can hide on both sides.
type object struct{ unstructured.Unstructured }

func parseObjects(t testing.TB, stream string) (objects []object) {
	t.Helper()
	documents := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(stream)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		var o object
		decode(t, string(document), &o.Object)
		if o.Object != nil {
			objects = append(objects, o)
		}
	}
}

// id has the form of the keys of [Effects].
func (o object) id() string {
	name := strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/")
	return o.GroupVersionKind().GroupKind().String() + " " + name
}

// metadata returns a label or an annotation, whatever the type of the others.
func (o object) metadata(field, key string) string {
	value, _, _ := unstructured.NestedString(o.Object, "metadata", field, key)
	return value
}

var ownerKinds = []struct{ kind, label string }{
	{"HelmRelease", "helm.toolkit.fluxcd.io"},
	{"Kustomization", "kustomize.toolkit.fluxcd.io"},
	{"ResourceSet", "resourceset.fluxcd.controlplane.io"},
}

// owners returns the IDs of the statuses that the object's labels name.
func (o object) owners() (ids []string) {
	for _, owner := range ownerKinds {
		if name := o.metadata("labels", owner.label+"/name"); name != "" {
			namespace := o.metadata("labels", owner.label+"/namespace")
			ids = append(ids, Status{Kind: owner.kind, Namespace: namespace, Name: name}.id())
		}
	}
	return ids
}

// CompareObjects compares the YAML that flate built.
func (w Want) CompareObjects(t testing.TB, stream string) (faults []string) {
	t.Helper()
	recorded := map[string]bool{}
	for _, o := range w.objects {
		recorded[o.id()] = true
	}
	printed := map[string][]object{}
	for _, o := range parseObjects(t, stream) {
		if w.silentOn(o, recorded[o.id()]) {
			continue
		}
		sameOwner := func(other object) bool { return o.owners() != nil && slices.Equal(o.owners(), other.owners()) }
		if slices.ContainsFunc(printed[o.id()], sameOwner) {
			faults = append(faults, o.id()+" is printed twice for one owner")
		}
		printed[o.id()] = append(printed[o.id()], o)

		reason, failed := w.ownerFailure(o)
		mayBeApplied := failed && !slices.Contains(appliesNothing, reason)
		if !recorded[o.id()] && !mayBeApplied {
			faults = append(faults, o.id()+" is printed, but Flux does not apply it")
		}
	}
	for _, want := range w.objects {
		if reason, failed := w.ownerFailure(want); failed && reason != "HealthCheckFailed" {
			continue
		}
		for _, difference := range closest(want, printed[want.id()]) {
			faults = append(faults, fmt.Sprintf("%s: %s", want.id(), difference))
		}
	}
	return faults
}

// silentOn reports whether a merge's recording leaves out an object's body: that of a hook, or one that a race decides.
func (w Want) silentOn(o object, recorded bool) bool {
	if w.Effects == nil {
		return false
	}
	races := strings.Contains(w.Effects.Objects[o.id()], "|")
	return o.metadata("annotations", "helm.sh/hook") != "" || races && !recorded
}

// ownerFailure tells why an object's owner failed, in which case Flux may have applied any part of its objects.
// That does not hold for a merge, which is about what a failure leaves behind.
func (w Want) ownerFailure(o object) (reason string, failed bool) {
	if w.Effects != nil {
		return "", false
	}
	for _, owner := range o.owners() {
		for _, s := range w.Statuses {
			if s.id() == owner && s.failed() {
				return s.Reason, true
			}
		}
	}
	return "", o.owners() == nil && w.Failed()
}

// closest returns the differences from the best of the printed versions: of two owners, a recording has only the last.
func closest(want object, versions []object) []string {
	if len(versions) == 0 {
		return []string{"it is not printed"}
	}
	var all [][]string
	for _, got := range versions {
		all = append(all, differences(want, got))
	}
	return slices.MinFunc(all, func(a, b []string) int { return len(a) - len(b) })
}
