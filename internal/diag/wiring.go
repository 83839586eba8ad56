package diag

// The warnings about what Flux accepts and still does not work.
var (
	DanglingAddress = declare(Kind{
		ID:      "dangling-address",
		Summary: "A text holds the DNS name of a Service that nothing provides.",
		Example: "A container has LEDGER_URL=http://legder.finance.svc, and the Service is called ledger.",
		Effect:  "The name does not resolve, so each connection fails.",
		Fix:     "Correct the name or its namespace, or add the Service.",
	})
	DanglingReference = declare(Kind{
		ID:      "dangling-reference",
		Summary: "An object names another, or a key of one, that nothing provides or promises.",
		Example: "A Certificate names the ClusterIssuer letsencrypt, which has been renamed to letsencrypt-prod.",
		Effect: "Flux applies the object, and it then does not work: a pod does not start, a claim stays Pending, a " +
			"certificate is not renewed.",
		Fix: "Correct the name, add the object, or pass it with --cluster-state if it is made elsewhere.",
	})
	Deprecated = declare(Kind{
		ID:      "deprecated",
		Summary: "Kubernetes, Flux or a CRD marks a kind, version or field as deprecated.",
		Example: `An Alert sets spec.summary, whose description in the CRD starts with "Deprecated".`,
		Effect:  "It works today, and may stop working with an upgrade.",
		Fix:     "Move to what the hint names.",
	})
	DuplicateRoute = declare(Kind{
		ID:      "duplicate-route",
		Summary: "Two Ingresses or routes send one host and path to different backends.",
		Example: "A copied Ingress still has the host and the path of the original.",
		Effect:  "The controller sends all requests to one of the two, usually the older.",
		Fix:     "Change the host or the path of one.",
	})
	EmptySelector = declare(Kind{
		ID:      "empty-selector",
		Summary: "The selector of a Service, budget, monitor or dashboard matches nothing.",
		Example: "A Service selects app: chekout, and the pods have app: checkout.",
		Effect:  "A Service has no endpoints, a budget protects nothing, and a monitor scrapes nothing.",
		Fix:     "Make the selector match the labels, or remove the object.",
	})
	InvalidImage = declare(Kind{
		ID:      "invalid-image",
		Summary: "The name of an image cannot be parsed.",
		Example: "A container has the image registry.example.com/shop::1.1.0.",
		Effect:  "The API server accepts the pod, which then stays in InvalidImageName.",
		Fix:     "Write registry/repository:tag, with the repository in lower case and no + in the tag.",
	})
	MissingGrant = declare(Kind{
		ID:      "missing-grant",
		Summary: "A route or Gateway names something of another namespace, and no ReferenceGrant allows that.",
		Example: "An HTTPRoute in the namespace web has a backend in the namespace finance.",
		Effect:  "The backend is refused, and its requests get the status 500. A listener does not get its certificate.",
		Fix:     "Add a ReferenceGrant to the namespace of the target.",
	})
	MissingImage = declare(Kind{
		ID:      "missing-image",
		Summary: "With --check-images, a registry does not have an image.",
		Example: "A Deployment asks for shop:v1.1.0, and the registry has only shop:1.1.0.",
		Effect:  "The new pod stays in ImagePullBackOff.",
		Fix:     "Correct the tag, or push the image before you merge.",
	})
	MissingImagePolicy = declare(Kind{
		ID:      "missing-image-policy",
		Summary: "A marker for image automation names no ImagePolicy.",
		Example: `A line ends in {"$imagepolicy": "flux-system:shop-stabel"}, and the policy is called shop-stable.`,
		Effect:  "Image automation passes over the line, so the image is never updated.",
		Fix:     "Write the namespace and the name of an ImagePolicy.",
	})
	MissingPort = declare(Kind{
		ID:      "missing-port",
		Summary: "A backend, monitor, Service or probe names a port that its target does not have.",
		Example: "An Ingress names the container's port 8080, and the Service offers port 80.",
		Effect:  "Requests fail, nothing is scraped, or the pod never becomes ready.",
		Fix:     "Use one of the ports that the hint lists.",
	})
	OddAPIVersion = declare(Kind{
		ID:      "odd-api-version",
		Summary: "One object of a kind that nothing defines has another version than all the rest.",
		Example: "Ten CiliumNetworkPolicies are of cilium.io/v2, and a new one is of cilium.io/v1.",
		Effect:  "If the operator does not serve that version, the whole Kustomization fails.",
		Fix:     "Use the version of the others. If both are served, declare them with --api-versions.",
	})
	PodSecurity = declare(Kind{
		ID:      "pod-security",
		Summary: "The namespace's Pod Security level would refuse a workload's pods.",
		Example: "A Deployment runs a privileged container in a namespace that enforces the level baseline.",
		Effect:  "The Deployment is accepted, and none of its pods is created.",
		Fix:     "Harden the pod, or lower the label pod-security.kubernetes.io/enforce of the namespace.",
	})
	RemovedAPI = declare(Kind{
		ID:      "removed-api",
		Summary: "A later Kubernetes or Flux no longer serves an API version.",
		Example: "An object uses a beta version that the next release of Flux drops.",
		Effect:  "It works today. After the upgrade its Kustomization fails.",
		Fix:     "Move to the apiVersion that the hint names, before you upgrade.",
	})
	RootUser = declare(Kind{
		ID:      "root-user",
		Summary: "A container that must not run as root is given the user ID 0.",
		Example: "A pod has runAsNonRoot: true, and its init container has runAsUser: 0.",
		Effect:  "The kubelet does not start the container, and reports CreateContainerConfigError.",
		Fix:     "Choose another user, or set runAsNonRoot: false for that container.",
	})
	StuckRollout = declare(Kind{
		ID:      "stuck-rollout",
		Summary: "A Deployment's rollout may wait for a ReadWriteOnce volume that its old pod holds.",
		Example: "A Deployment with one replica and the default strategy mounts a ReadWriteOnce claim.",
		Effect: "If the new pod is put on another node, it waits for the volume, while the old pod waits for it to be " +
			"ready.",
		Fix: "Set strategy: {type: Recreate}, or rollingUpdate.maxUnavailable: 1.",
	})
	UnattachedRoute = declare(Kind{
		ID:      "unattached-route",
		Summary: "No listener of its Gateway takes a route.",
		Example: "An HTTPRoute of the namespace web names a Gateway whose listener has no allowedRoutes.",
		Effect:  "The route is not accepted, so its hosts are not served.",
		Fix:     "Correct the sectionName, port or hostnames of the route, or the allowedRoutes of the listener.",
	})
	UnlistedFile = declare(Kind{
		ID:      "unlisted-file",
		Summary: "A manifest lies beside or below a kustomization file, and nothing lists it.",
		Example: "budget.yaml is added beside a kustomization.yaml, and not to its resources.",
		Effect:  "The manifest is never applied.",
		Fix:     "List the file, or delete it. To keep it for later, list it in a comment.",
	})
	UnmatchedImage = declare(Kind{
		ID:      "unmatched-image",
		Summary: "An entry of images matches no container.",
		Example: "An entry of images has name: shop, and the container has registry.example.com/acme/shop.",
		Effect:  "The old tag keeps running.",
		Fix:     "Write the name as the container has it, without its tag.",
	})
	UnmatchedPatch = declare(Kind{
		ID:      "unmatched-patch",
		Summary: "The target of a patch matches no object.",
		Example: "A patch has target: {kind: Deployment, name: chekout}.",
		Effect:  "kustomize passes over the patch, and nothing fails.",
		Fix:     "Correct the target, or remove the patch.",
	})
	UnreadEdit = declare(Kind{
		ID:      "unread-edit",
		Summary: "A change edits a manifest that no cluster reads.",
		Example: "A change raises the replicas in apps/shop-old/deployment.yaml, which no cluster builds.",
		Effect:  "Nothing changes in any cluster.",
		Fix:     "Edit the copy that is in use, or list this one.",
	})
	UnreadValue = declare(Kind{
		ID:      "unread-value",
		Summary: "A HelmRelease sets a value that its chart does not read.",
		Example: "A HelmRelease sets replicaCount, and the new version of its chart reads replicas.",
		Effect:  "The chart's default stays in force.",
		Fix:     "Correct the key or its indentation, or remove it.",
	})
	UnusedVariable = declare(Kind{
		ID:      "unused-variable",
		Summary: "Nothing reads a variable of postBuild.substitute.",
		Example: "postBuild.substitute sets CAHCE_SIZE, and a manifest reads ${CACHE_SIZE:=64Mi}.",
		Effect:  "The default stays in force.",
		Fix:     "Correct the name, set it on the Kustomization that reads it, or remove it.",
	})
)
