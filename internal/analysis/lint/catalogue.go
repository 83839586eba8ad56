package lint

import "slices"

// A Kind is one sort of warning.
type Kind struct {
	// ID is stable: users write it in flags, configuration and annotations.
	ID      string
	Summary string
}

// The ids of this package's warnings.
const (
	CodeBootstrapOrder = "bootstrap-order"
	CodeDangling       = "dangling-reference"
	CodePodSecurity    = "pod-security"
	CodeRemovedAPI     = "removed-api"
	CodeTwoOwners      = "two-owners"
	CodeUndecided      = "undecided"
	CodeUnknownID      = "unknown-warning-id"
)

// Catalogue lists every warning of every package, by id. A test keeps it complete.
var Catalogue = []Kind{
	{"assumed-api", "A chart needs an API that nothing defines, which is taken as served."},
	{"assumed-secret", "An absent Secret or ConfigMap is taken to exist, as a flag asked."},
	{CodeBootstrapOrder, "Something needs a namespace, a CRD or optional data that no dependsOn orders before it."},
	{"copy-of-checkout", "A source that is fetched seems to be this repository, whose edits are then not seen."},
	{CodeDangling, "A pod, Ingress or route names an object or key that nothing provides or promises."},
	{"dropped-field", "A field is dropped without an error, often because it is misspelt or misplaced."},
	{"empty-variable", "A variable is not set, and becomes empty."},
	{"feature-gate", "Only an API server with a feature gate that is off by default accepts an object."},
	{"held-in-cluster", "The cluster state fixes a source at a commit or digest that its manifest lacks."},
	{"ignored-test-failure", "A Helm test would be refused, and the release ignores failed tests."},
	{"labels-lost", "A label or annotation is not a string, so Flux drops them all."},
	{"local-revision", "A revision was read from your clone, because its host could not be asked."},
	{"missing-credentials", "Nothing provides the credentials that a source names."},
	{"missing-namespace", "Nothing in the tree creates a namespace that is used."},
	{"missing-object", "Nothing in the tree creates a class or a policy parameter that admission needs."},
	{"missing-permission", "No role in the tree lets the impersonated service account apply an object."},
	{"node-port-range", "A node port lies outside the default range."},
	{"not-checked", "A signature or a cloud login cannot be checked offline."},
	{"not-decrypted", "An object is encrypted whole, and is left out for want of its key."},
	{"own-login", "A source was fetched with your own login, which the cluster lacks."},
	{"partial-object", "An object is valid only if it is merged into one that exists outside the tree."},
	{CodePodSecurity, "The namespace's Pod Security level would refuse a workload's pods."},
	{"policy-warning", "A ValidatingAdmissionPolicy that is bound with Warn objects."},
	{CodeRemovedAPI, "A later Kubernetes or Flux no longer serves an API version."},
	{"root-path-differs", "The root builds another path than the one that was named."},
	{"schedule", "A new input provider exports nothing until its next window."},
	{"seeded-values", "A chart draws random, time or key values, which differ in the cluster."},
	{"self-seeded", "A Kustomization needs something that only it applies."},
	{"sops-ciphertext", "A SOPS-encrypted object would be applied as ciphertext."},
	{"suspended-dependency", "Something waits for a suspended object."},
	{CodeTwoOwners, "Two Flux objects apply the same object."},
	{"uncertain", "An object would be refused, but a value that is unknown offline may be the cause."},
	{"unchecked-health", "A health check needs a live controller, and is taken as met."},
	{"unchecked-values", "Values cannot be checked against a chart's schema offline."},
	{CodeUndecided, "The state of a Flux object cannot be decided offline."},
	{"unknown-copy-source", "A ResourceSet reads an object that nothing in the tree creates."},
	{"unknown-kind", "Nothing in the tree defines a kind that is used."},
	{"unknown-shard", "An object names a shard that the FluxInstance does not have."},
	{"unknown-values", "A chart is rendered without values that are not known offline."},
	{CodeUnknownID, "An annotation silences or raises a warning that does not exist."},
	{"unused-source", "A --source names no source of the tree."},
	{"version-dependent", "The assumed version of Kubernetes or Flux refuses an object that another accepts."},
}

// Lookup returns the kind of warning with an id.
func Lookup(id string) (Kind, bool) {
	i := slices.IndexFunc(Catalogue, func(k Kind) bool { return k.ID == id })
	if i < 0 {
		return Kind{}, false
	}
	return Catalogue[i], true
}

func ids() []string {
	all := []string{All}
	for _, k := range Catalogue {
		all = append(all, k.ID)
	}
	return all
}
