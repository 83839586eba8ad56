package diag

// The warnings about what lies outside the tree, or cannot be decided offline.
var (
	AssumedAPI = declare(Kind{
		ID:      "assumed-api",
		Summary: "A chart needs an API that nothing defines, which is taken as served.",
		Example: "A chart fails unless the cluster has monitoring.coreos.com/v1, and no CRD in the tree defines that.",
		Effect:  "The release installs only if something outside Git has installed the API.",
		Fix:     "Add the CRDs to the tree, or declare the API with --api-versions.",
	})
	AssumedDefault = declare(Kind{
		ID:      "assumed-default",
		Summary: "A variable is taken to have its default, although an object whose keys are not known may set it.",
		Example: "A manifest reads ${REPLICAS:=2}, and substituteFrom names the Secret of an ExternalSecret with dataFrom.",
		Effect:  "If the Secret has that key, the cluster gets its value and not the default.",
		Fix:     "List the keys of the Secret in a stand-in in .flate.yaml.",
	})
	AssumedSecret = declare(Kind{
		ID:      "assumed-secret",
		Summary: "An absent Secret or ConfigMap is taken to exist outside Git.",
		Example: "substituteFrom names the Secret cluster-secrets, which somebody created by hand.",
		Effect:  "Flux goes on if the Secret is there, and waits for ever if it is not.",
		Fix:     "Add the Secret to the tree, or run flate init to write a stand-in for it.",
	})
	CopyOfCheckout = declare(Kind{
		ID:      "copy-of-checkout",
		Summary: "A source that is fetched seems to be this repository, whose edits are then not seen.",
		Example: "An OCIRepository holds an artifact that CI builds from this repository.",
		Effect: "The cluster gets your edits once they are published. " +
			"flate judges the last published artifact in their place.",
		Fix: "Pass --source NAME, or --source NAME=DIR if the source holds one directory.",
	})
	FeatureGate = declare(Kind{
		ID:      "feature-gate",
		Summary: "Only an API server with a feature gate that is off by default accepts an object.",
		Example: "A pod uses a field that is still alpha in the version of Kubernetes.",
		Effect:  "The API server refuses the object unless the gate is turned on.",
		Fix:     "Remove the field, or silence the warning if the cluster has the gate on.",
	})
	HeldInCluster = declare(Kind{
		ID:      "held-in-cluster",
		Summary: "The cluster state fixes a source at a commit or digest that its manifest lacks.",
		Example: "In the file of --cluster-state, a tool other than Flux has set spec.ref.commit of a GitRepository.",
		Effect:  "Flux leaves that field alone, so the source stays at the commit whatever the branch does.",
		Fix:     "Remove the field from the live object, or put it in the manifest.",
	})
	LocalRevision = declare(Kind{
		ID:      "local-revision",
		Summary: "A revision was read from your clone, because its host could not be asked.",
		Example: "A GitRepository tracks another branch of this repository, and flate runs with --offline.",
		Effect:  "The cluster reads the branch from its host, which may be ahead of your clone.",
		Fix:     "Run git fetch first, or let flate reach the host.",
	})
	MissingCredentials = declare(Kind{
		ID:      "missing-credentials",
		Summary: "Nothing provides the credentials that a source names, or the key for decryption.",
		Example: "A GitRepository has secretRef: {name: deploy-key}, and no such Secret is in the tree.",
		Effect:  "The source or Kustomization fails unless the Secret was created by hand.",
		Fix:     "Add the Secret to the same namespace, or pass it with --cluster-state.",
	})
	MissingNamespace = declare(Kind{
		ID:      "missing-namespace",
		Summary: "Nothing in the tree creates a namespace that is used.",
		Example: "A Deployment has namespace: shop, and no manifest or release creates that.",
		Effect:  "The API server refuses the object unless the namespace was made outside Git.",
		Fix:     "Add the Namespace, or declare it with --assume-namespace.",
	})
	MissingObject = declare(Kind{
		ID:      "missing-object",
		Summary: "Nothing in the tree creates a class or a policy parameter that admission needs.",
		Example: "A pod has priorityClassName: high, and the tree has no such PriorityClass.",
		Effect:  "The API server refuses the object unless the class or parameter was made outside Git.",
		Fix:     "Add it to the tree, or pass it with --cluster-state.",
	})
	MissingPermission = declare(Kind{
		ID:      "missing-permission",
		Summary: "No role in the tree lets the impersonated service account apply, read or delete an object.",
		Example: "A tenant's Kustomization has a serviceAccountName, and applies a ClusterRole.",
		Effect:  "The request is forbidden and the Kustomization fails, unless a binding outside Git allows it.",
		Fix:     "Bind a role to the account, or pass the binding with --cluster-state.",
	})
	NodePortRange = declare(Kind{
		ID:      "node-port-range",
		Summary: "A node port lies outside the default range.",
		Example: "A Service has nodePort: 8080.",
		Effect:  "The API server refuses it, unless it runs with another --service-node-port-range.",
		Fix:     "Choose a port from 30000 to 32767, or silence the warning if the cluster has a wider range.",
	})
	NotChecked = declare(Kind{
		ID:      "not-checked",
		Summary: "A signature, a cloud login, a rule of Kyverno or a kind of a catalogue cannot be checked.",
		Example: "An OCIRepository has spec.verify.",
		Effect:  "The cluster makes the check and may fail it. flate goes on as if it had passed.",
		Fix:     "Nothing needs to change. Silence the warning once you know what is left out.",
	})
	NotDecrypted = declare(Kind{
		ID:      "not-decrypted",
		Summary: "An object is encrypted whole, and is left out for want of its key.",
		Example: "A file was encrypted by SOPS without encrypted_regex, so that even its kind is ciphertext.",
		Effect:  "Flux decrypts and applies it. flate can neither show nor check it.",
		Fix:     "Pass --decrypt, or encrypt only data and stringData.",
	})
	OwnLogin = declare(Kind{
		ID:      "own-login",
		Summary: "A source was fetched with your own login, which the cluster lacks.",
		Example: "A private HelmRepository has no secretRef, and flate could fetch from it only as you.",
		Effect:  "The cluster has no such login, so the source fails there.",
		Fix:     "Give the source a secretRef, or a provider that logs in.",
	})
	PartialObject = declare(Kind{
		ID:      "partial-object",
		Summary: "An object is valid only if it is merged into one that exists outside the tree.",
		Example: "A manifest holds only the replicas of the Deployment coredns, which the platform has made.",
		Effect:  "It is merged into the live object. If there is none, the API server refuses it.",
		Fix:     "Pass the live object with --cluster-state.",
	})
	Schedule = declare(Kind{
		ID:      "schedule",
		Summary: "A new input provider exports nothing until its next window.",
		Example: "A new ResourceSetInputProvider may run only on weekday mornings.",
		Effect:  "Its ResourceSets get no inputs until the window opens.",
		Fix:     "Nothing needs to change if the delay is intended.",
	})
	Uncertain = declare(Kind{
		ID:      "uncertain",
		Summary: "An object would be refused, but a value that is unknown offline may be the cause.",
		Example: "A Deployment has replicas: ${COUNT}, and COUNT comes from an encrypted Secret.",
		Effect:  "The real value decides whether the object is accepted.",
		Fix:     "Give the value in a stand-in or with --decrypt, so that flate can judge it.",
	})
	UncheckedHealth = declare(Kind{
		ID:      "unchecked-health",
		Summary: "A health check needs a live controller or an unknown value, and is taken as met.",
		Example: "A Kustomization waits for a condition that only a running operator sets.",
		Effect:  "Flux waits for the real condition, and fails if it does not come in time.",
		Fix:     "Nothing needs to change. To decide it, pass the object with its status in --cluster-state.",
	})
	UncheckedValues = declare(Kind{
		ID:      "unchecked-values",
		Summary: "Values cannot be checked against a chart's schema offline.",
		Example: "A chart's values.schema.json refers to a URL that cannot be reached.",
		Effect:  "Helm checks the values, and fails the release if they do not fit.",
		Fix:     "Let flate reach the URL, or give stand-ins for the values that are unknown.",
	})
	Undecided = declare(Kind{
		ID:      "undecided",
		Summary: "The state of a Flux object is unknown without the cluster.",
		Example: "The repository of a chart cannot be reached.",
		Effect:  "The object may become ready or not. flate does not check what it would apply.",
		Fix:     "Remove the cause that the message names: give a login, a key or a stand-in.",
	})
	UnknownCopySource = declare(Kind{
		ID:      "unknown-copy-source",
		Summary: "A ResourceSet reads an object that nothing in the tree creates.",
		Example: "A ResourceSet has copyFrom a Secret that somebody created by hand.",
		Effect:  "The ResourceSet fails unless the object exists.",
		Fix:     "Add it to the tree, or run flate init to write a stand-in for it.",
	})
	UnknownKind = declare(Kind{
		ID:      "unknown-kind",
		Summary: "Nothing in the tree defines a kind that is used.",
		Example: "The tree has a CiliumNetworkPolicy, and Cilium is installed outside Git.",
		Effect:  "The API server refuses the object unless its CRD is there. flate checks only its metadata.",
		Fix:     "Check the spelling. Then add the CRD, pass it with --crds, or declare the kind with --api-versions.",
	})
	UnknownValues = declare(Kind{
		ID:      "unknown-values",
		Summary: "A chart is rendered without values that are not known offline.",
		Example: "valuesFrom names a Secret that an ExternalSecret fills.",
		Effect:  "The cluster renders the chart with those values, so its objects may differ from flate's.",
		Fix:     "Pass a stand-in with --cluster-state, or --decrypt for a SOPS file.",
	})
	VersionDependent = declare(Kind{
		ID: "version-dependent",
		Summary: "The assumed version of Kubernetes or Flux refuses an object that another accepts, or that a later one " +
			"may.",
		Example: "A pod uses a field that is newer than the version of Kubernetes which flate had to assume.",
		Effect:  "The cluster's real version decides whether the object is accepted.",
		Fix:     "State the versions with --kube-version and --flux-version, or in .flate.yaml.",
	})
)
