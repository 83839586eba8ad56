package operator

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
	"flate/internal/store"
)

// The prefixes of the annotations of Reflector and kubernetes-replicator.
const (
	reflector  = "reflector.v1.k8s.emberstack.com/"
	replicator = "replicator.v1.mittwald.de/"
)

var (
	bundle                = manifest.GroupKind{Group: "trust.cert-manager.io", Kind: "Bundle"}
	clusterExternalSecret = manifest.GroupKind{Group: "external-secrets.io", Kind: "ClusterExternalSecret"}
)

// Copied reports whether an operator that fills many namespaces would make a ConfigMap or Secret.
// No [Rule] can say so, since those namespaces are given as patterns and selectors.
func Copied(cluster *store.Reader, id manifest.ID) bool {
	if !id.Is(manifest.ConfigMap) && !id.Is(manifest.Secret) {
		return false
	}
	to := destination{id, labels.Set{"kubernetes.io/metadata.name": id.Namespace}}
	if namespace, found := cluster.Get(manifest.Namespace.Named("", id.Namespace)); found {
		maps.Copy(to.labels, namespace.Labels())
	}
	return len(cluster.List(id.GroupKind(), to.copies)) > 0 || len(cluster.List(bundle, to.holdsBundle)) > 0 ||
		len(cluster.List(clusterExternalSecret, to.holdsExternalSecret)) > 0
}

// A destination is an object that may be a copy, with the labels of its namespace.
type destination struct {
	manifest.ID
	labels labels.Set
}

func (d destination) copies(original *manifest.Object) bool {
	if original.ID.Name != d.Name {
		return false
	}
	notes := original.Annotations()
	isOn := func(key string) bool { return strings.EqualFold(notes[reflector+key], "true") }
	allows := func(key string) bool { return notes[reflector+key] == "" || d.matches(notes[reflector+key]) }
	if isOn("reflection-allowed") && isOn("reflection-auto-enabled") &&
		allows("reflection-allowed-namespaces") && allows("reflection-auto-namespaces") {
		return true
	}
	matching, isSet := notes[replicator+"replicate-to-matching"]
	selector, err := labels.Parse(matching)
	return isSet && err == nil && selector.Matches(d.labels) || d.matches(notes[replicator+"replicate-to"])
}

// matches reports whether one of some regular expressions, separated by commas, matches the whole namespace.
func (d destination) matches(patterns string) bool {
	return slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
		whole := "^(?:" + strings.TrimSpace(pattern) + ")$"
		matches, _ := regexp.MatchString(whole, d.Namespace) // a broken one matches nothing
		return matches
	})
}

func (d destination) holdsBundle(o *manifest.Object) bool {
	target := manifest.Field[map[string]any](o.Content(), "spec", "target")
	field := "configMap"
	if d.Is(manifest.Secret) {
		field = "secret"
	}
	return o.ID.Name == d.Name && target[field] != nil && d.selectedBy(target["namespaceSelector"])
}

func (d destination) holdsExternalSecret(o *manifest.Object) bool {
	spec := manifest.Field[map[string]any](o.Content(), "spec")
	name := cmp.Or(manifest.Field[string](spec, "externalSecretSpec", "target", "name"),
		manifest.Field[string](spec, "externalSecretName"), o.ID.Name)
	isSelected := spec["namespaceSelector"] != nil && d.selectedBy(spec["namespaceSelector"]) ||
		slices.ContainsFunc(manifest.Field[[]any](spec, "namespaceSelectors"), d.selectedBy)
	return d.Is(manifest.Secret) && name == d.Name && isSelected
}

// selectedBy takes a label selector, which selects all if it is absent.
func (d destination) selectedBy(value any) bool {
	var stated metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Field[map[string]any](value), &stated) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&stated)
	return err == nil && selector.Matches(d.labels)
}
