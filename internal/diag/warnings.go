package diag

// The warnings, sorted by id. Each is the [Diagnostic.Code] of those who raise it,
// and "make docs" writes docs/warnings.md from them.
var (
	AssumedAPI = declare("assumed-api",
		"A chart needs an API that nothing defines, which is taken as served.")
	AssumedDefault = declare("assumed-default",
		"A variable is taken to have its default, although an object whose keys are not known may set it.")
	AssumedSecret = declare("assumed-secret",
		"An absent Secret or ConfigMap is taken to exist outside Git.")
	BootstrapOrder = declare("bootstrap-order",
		"Something needs a namespace, a CRD or optional data that no dependsOn orders before it.")
	CopyOfCheckout = declare("copy-of-checkout",
		"A source that is fetched seems to be this repository, whose edits are then not seen.")
	DanglingAddress = declare("dangling-address",
		"A text holds the DNS name of a Service that nothing provides.")
	DanglingReference = declare("dangling-reference",
		"An object names another, or a key of one, that nothing provides or promises.")
	Deprecated = declare("deprecated",
		"Kubernetes, Flux or a CRD marks a kind, version or field as deprecated.")
	DroppedField = declare("dropped-field",
		"A field is dropped without an error, often because it is misspelt or misplaced.")
	DuplicateRoute = declare("duplicate-route",
		"Two Ingresses or routes send one host and path to different backends.")
	EmptySelector = declare("empty-selector",
		"The selector of a Service, budget, monitor or dashboard matches nothing.")
	EmptyVariable = declare("empty-variable",
		"A variable is not set, and becomes empty.")
	FeatureGate = declare("feature-gate",
		"Only an API server with a feature gate that is off by default accepts an object.")
	HeldInCluster = declare("held-in-cluster",
		"The cluster state fixes a source at a commit or digest that its manifest lacks.")
	IgnoredTestFailure = declare("ignored-test-failure",
		"A Helm test would be refused, and the release ignores failed tests.")
	InvalidImage = declare("invalid-image",
		"The name of an image cannot be parsed.")
	LabelsLost = declare("labels-lost",
		"A label or annotation is not a string, so Flux drops them all.")
	LocalRevision = declare("local-revision",
		"A revision was read from your clone, because its host could not be asked.")
	MissingCredentials = declare("missing-credentials",
		"Nothing provides the credentials that a source names, or the key for decryption.")
	MissingGrant = declare("missing-grant",
		"A route or Gateway names something of another namespace, and no ReferenceGrant allows that.")
	MissingImage = declare("missing-image",
		"With --check-images, a registry does not have an image.")
	MissingImagePolicy = declare("missing-image-policy",
		"A marker for image automation names no ImagePolicy.")
	MissingNamespace = declare("missing-namespace",
		"Nothing in the tree creates a namespace that is used.")
	MissingObject = declare("missing-object",
		"Nothing in the tree creates a class or a policy parameter that admission needs.")
	MissingPermission = declare("missing-permission",
		"No role in the tree lets the impersonated service account apply, read or delete an object.")
	MissingPort = declare("missing-port",
		"A backend, monitor, Service or probe names a port that its target does not have.")
	NodePortRange = declare("node-port-range",
		"A node port lies outside the default range.")
	NotChecked = declare("not-checked",
		"A signature, a cloud login, a rule of Kyverno or a kind of a catalogue cannot be checked.")
	NotDecrypted = declare("not-decrypted",
		"An object is encrypted whole, and is left out for want of its key.")
	OddAPIVersion = declare("odd-api-version",
		"One object of a kind that nothing defines has another version than all the rest.")
	OwnLogin = declare("own-login",
		"A source was fetched with your own login, which the cluster lacks.")
	PartialObject = declare("partial-object",
		"An object is valid only if it is merged into one that exists outside the tree.")
	PodSecurity = declare("pod-security",
		"The namespace's Pod Security level would refuse a workload's pods.")
	PolicyWarning = declare("policy-warning",
		"A ValidatingAdmissionPolicy that is bound with Warn objects, or a rule of Kyverno that only audits.")
	RemovedAPI = declare("removed-api",
		"A later Kubernetes or Flux no longer serves an API version.")
	RootPathDiffers = declare("root-path-differs",
		"The root builds another path than the one that was named.")
	RootUser = declare("root-user",
		"A container that must not run as root is given the user ID 0.")
	Schedule = declare("schedule",
		"A new input provider exports nothing until its next window.")
	SeededValues = declare("seeded-values",
		"A chart draws random, time or key values, which differ in the cluster.")
	SelfSeeded = declare("self-seeded",
		"A Kustomization needs something that only it applies.")
	SOPSCiphertext = declare("sops-ciphertext",
		"A SOPS-encrypted object would be applied as ciphertext.")
	StaleChart = declare("stale-chart",
		"A change edits a chart in Git and not its version, so Flux does not package it again.")
	StuckRollout = declare("stuck-rollout",
		"A Deployment's rollout may wait for a ReadWriteOnce volume that its old pod holds.")
	SuspendedDependency = declare("suspended-dependency",
		"Something waits for a suspended object.")
	TwoOwners = declare("two-owners",
		"Two Flux objects apply the same object.")
	UnattachedRoute = declare("unattached-route",
		"No listener of its Gateway takes a route.")
	Uncertain = declare("uncertain",
		"An object would be refused, but a value that is unknown offline may be the cause.")
	UncheckedHealth = declare("unchecked-health",
		"A health check needs a live controller, and is taken as met.")
	UncheckedValues = declare("unchecked-values",
		"Values cannot be checked against a chart's schema offline.")
	Undecided = declare("undecided",
		"The state of a Flux object cannot be decided offline.")
	UnknownCopySource = declare("unknown-copy-source",
		"A ResourceSet reads an object that nothing in the tree creates.")
	UnknownKind = declare("unknown-kind",
		"Nothing in the tree defines a kind that is used.")
	UnknownShard = declare("unknown-shard",
		"An object names a shard that the FluxInstance does not have.")
	UnknownValues = declare("unknown-values",
		"A chart is rendered without values that are not known offline.")
	UnknownWarningID = declare("unknown-warning-id",
		"An annotation silences or raises a warning that does not exist.")
	UnlistedFile = declare("unlisted-file",
		"A manifest lies beside or below a kustomization file, and nothing lists it.")
	UnmatchedImage = declare("unmatched-image",
		"An entry of images matches no container.")
	UnmatchedPatch = declare("unmatched-patch",
		"The target of a patch matches no object.")
	UnreadEdit = declare("unread-edit",
		"A change edits a manifest that no cluster reads.")
	UnreadValue = declare("unread-value",
		"A HelmRelease sets a value that its chart does not read.")
	UnusedSource = declare("unused-source",
		"A --source names no source of the tree.")
	UnusedVariable = declare("unused-variable",
		"Nothing reads a variable of postBuild.substitute.")
	VersionDependent = declare("version-dependent",
		"The assumed version of Kubernetes or Flux refuses an object that another accepts, or that a later one may.")
)
