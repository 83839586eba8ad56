package diag

// The warnings about how Flux reads and applies a tree. Each is the [Diagnostic.Code] of those who raise it,
// and "make docs" writes docs/warnings.md from them.
var (
	BootstrapOrder = declare(Kind{
		ID:      "bootstrap-order",
		Summary: "Something needs a namespace, a CRD or optional data that no dependsOn orders before it.",
		Example: "One Kustomization applies a Certificate, another installs cert-manager, and neither depends on the " +
			"other.",
		Effect: "A running cluster is not affected. " +
			"On a fresh one a Kustomization fails until a later retry, and a HelmRelease may stay failed.",
		Fix: "Add the dependsOn that the hint spells out. flate test -v lists each place.",
	})
	DroppedField = declare(Kind{
		ID:      "dropped-field",
		Summary: "A field is dropped without an error, often because it is misspelt or misplaced.",
		Example: "A kustomization.yaml has the key patchs in place of patches.",
		Effect:  "The field is ignored, and nothing fails.",
		Fix:     "Correct its spelling or its indentation.",
	})
	EmptyVariable = declare(Kind{
		ID:      "empty-variable",
		Summary: "A variable is not set, and becomes empty.",
		Example: "A manifest has host: shop.${DOMAIN}, and nothing in postBuild sets DOMAIN.",
		Effect:  "Flux puts in an empty string, or fails the build if substitution is strict.",
		Fix:     "Set the variable, give it a default as in ${DOMAIN:=example.com}, or write $${DOMAIN} to keep the text.",
	})
	IgnoredTestFailure = declare(Kind{
		ID:      "ignored-test-failure",
		Summary: "A Helm test would be refused, and the release ignores failed tests.",
		Example: "A test pod of a chart breaks the Pod Security level, and the release has test.ignoreFailures: true.",
		Effect:  "The release becomes ready, and the test never runs.",
		Fix:     "Repair the test, or turn it off.",
	})
	LabelsLost = declare(Kind{
		ID:      "labels-lost",
		Summary: "A label or annotation is not a string, so Flux drops them all.",
		Example: "An object has the label version: 1.2, without quotes.",
		Effect:  "Flux applies the object without any of its own labels, or without any of its annotations.",
		Fix:     "Quote the value. If a variable makes it, the quotes must be part of the variable's value.",
	})
	PolicyWarning = declare(Kind{
		ID:      "policy-warning",
		Summary: "A ValidatingAdmissionPolicy that is bound with Warn objects, or a rule of Kyverno that only audits.",
		Example: "A policy that is bound with Warn wants a team label, and a Deployment has none.",
		Effect:  "The object is admitted. It will be refused once the policy is enforced.",
		Fix:     "Change the object as the policy's message says.",
	})
	RootPathDiffers = declare(Kind{
		ID:      "root-path-differs",
		Summary: "The root builds another path than the one that was named.",
		Example: "clusters/staging was copied from clusters/prod, and its gotk-sync.yaml still has the old path.",
		Effect:  "The cluster builds the other directory, and so runs the other cluster's objects.",
		Fix:     "Correct spec.path of the root Kustomization, or name the path that it builds.",
	})
	SeededValues = declare(Kind{
		ID:      "seeded-values",
		Summary: "A chart draws random, time or key values, which differ in the cluster.",
		Example: "A chart makes a password with randAlphaNum.",
		Effect: "The cluster draws another value, and a new one at each upgrade unless the chart looks the old one up. " +
			"flate's value is predictable.",
		Fix: "Never apply flate's output of such an object. To keep the value fixed, give it to the chart.",
	})
	SelfSeeded = declare(Kind{
		ID:      "self-seeded",
		Summary: "A Kustomization needs something that only it applies.",
		Example: "A Kustomization has substituteFrom a ConfigMap that lies in its own path.",
		Effect:  "It works while the object is there. On a fresh cluster it never starts.",
		Fix:     "Move the object to a Kustomization of its own, or make the reference optional.",
	})
	SOPSCiphertext = declare(Kind{
		ID:      "sops-ciphertext",
		Summary: "A SOPS-encrypted object would be applied as ciphertext.",
		Example: "A Kustomization without spec.decryption builds an encrypted file.",
		Effect:  "The cluster gets the text ENC[...] in place of the values.",
		Fix:     "Set spec.decryption.provider: sops on the Kustomization.",
	})
	StaleChart = declare(Kind{
		ID:      "stale-chart",
		Summary: "A change edits a chart in Git and not its version, so Flux does not package it again.",
		Example: "A change edits charts/shop/templates, and Chart.yaml keeps its version.",
		Effect:  "The release is not upgraded, so the edit has no effect.",
		Fix:     "Raise the version in Chart.yaml, or set spec.chart.spec.reconcileStrategy: Revision.",
	})
	SuspendedDependency = declare(Kind{
		ID:      "suspended-dependency",
		Summary: "Something waits for a suspended object.",
		Example: "A Kustomization has dependsOn one with suspend: true.",
		Effect: "It goes on only if the suspended object was ready when it was suspended. " +
			"On a fresh cluster it waits for ever.",
		Fix: "Resume the object, or stop waiting for it.",
	})
	TwoOwners = declare(Kind{
		ID:      "two-owners",
		Summary: "Two Flux objects apply the same object.",
		Example: "Two Kustomizations both list the same Namespace.",
		Effect:  "Each overwrites the other's version, and one may prune the object while the other still wants it.",
		Fix:     "Leave it to one of them, and have the others depend on that one.",
	})
	UnknownShard = declare(Kind{
		ID:      "unknown-shard",
		Summary: "An object names a shard that the FluxInstance does not have.",
		Example: "A HelmRelease has the label sharding.fluxcd.io/key: shard3, and the FluxInstance has two shards.",
		Effect:  "No controller reconciles the object.",
		Fix:     "Correct the label, or add the shard to spec.sharding.shards.",
	})
	UnknownWarningID = declare(Kind{
		ID:      "unknown-warning-id",
		Summary: "An annotation silences or raises a warning that does not exist.",
		Example: "An object has the annotation flate/silence: two-owner.",
		Effect:  "The cluster is not affected. The annotation silences nothing.",
		Fix:     "Correct the id. flate test --list-warnings prints them all.",
	})
	UnusedSource = declare(Kind{
		ID:      "unused-source",
		Summary: "A --source names no source of the tree.",
		Example: "flate runs with --source chart=./charts, and the source is called charts.",
		Effect:  "The cluster is not affected. flate fetches the source that you meant to replace.",
		Fix:     "Correct the name in --source or in .flate.yaml.",
	})
)
