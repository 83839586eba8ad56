package diag

// The dangers that the review of a change shows.
var (
	DataLoss = declareDanger(Kind{
		ID:      "data-loss",
		Summary: "A change may delete an object that holds data.",
		Example: "A change renames a PersistentVolumeClaim in a Kustomization with prune: true.",
		Effect:  "Flux deletes the old object, and its data may go with it.",
		Fix: "First merge the annotation that keeps it: kustomize.toolkit.fluxcd.io/prune: disabled, or " +
			"helm.sh/resource-policy: keep in a chart.",
	})
	ImmutableField = declareDanger(Kind{
		ID:      "immutable-field",
		Summary: "A change edits a field that the API server does not let change.",
		Example: "A change edits the selector of a Deployment.",
		Effect:  "The update is refused, and its Kustomization or release fails.",
		Fix:     "Give the object another name, or use force if it holds no data.",
	})
	NewSecret = declareDanger(Kind{
		ID:      "new-secret",
		Summary: "An upgrade draws a password or a certificate again.",
		Example: "A chart makes its database password with randAlphaNum, and a change edits any of its values.",
		Effect:  "The Secret gets a new value, while the database still has the old one.",
		Fix:     "Give the chart the present value before you upgrade.",
	})
	Reinstall = declareDanger(Kind{
		ID:      "reinstall",
		Summary: "A release is uninstalled and installed again.",
		Example: "A change edits the releaseName or the targetNamespace of a HelmRelease.",
		Effect:  "Helm deletes all objects of the release, and then creates them anew.",
		Fix:     "First merge helm.sh/resource-policy: keep for what must stay.",
	})
	Suspended = declareDanger(Kind{
		ID:      "suspended",
		Summary: "A suspended owner keeps a change from the cluster.",
		Example: "A change edits a Deployment whose Kustomization has suspend: true.",
		Effect:  "Nothing happens now. The edit lands whenever somebody resumes the owner.",
		Fix:     "Resume the owner in the same change.",
	})
)
