package rbac

import (
	"strings"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"flate/internal/manifest"
)

const (
	read  = "get list watch"
	write = "create delete deletecollection patch update"

	aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"
	fluxGroups  = "source.toolkit.fluxcd.io source.extensions.fluxcd.io kustomize.toolkit.fluxcd.io " +
		"helm.toolkit.fluxcd.io notification.toolkit.fluxcd.io image.toolkit.fluxcd.io"
)

// allow takes lists that are separated by spaces. The core group is "".
func allow(verbs, groups, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: strings.Fields(verbs), APIGroups: strings.Split(groups, " "), Resources: strings.Fields(resources),
	}
}

func everything() []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{allow("*", "*", "*"), {Verbs: []string{"*"}, NonResourceURLs: []string{"*"}}}
}

// authenticated returns what every service account may do.
func authenticated() []rbacv1.PolicyRule {
	const public = "/api /api/* /apis /apis/* /healthz /livez /readyz /openapi /openapi/* /version /version/"
	return []rbacv1.PolicyRule{
		allow("create", "authorization.k8s.io", "selfsubjectaccessreviews selfsubjectrulesreviews"),
		allow("create", "authentication.k8s.io", "selfsubjectreviews"),
		{Verbs: []string{"get"}, NonResourceURLs: strings.Fields(public)},
	}
}

// Installed returns, as objects, the roles that are there before the tree is applied.
var Installed = sync.OnceValue(func() (objects []*manifest.Object) {
	for _, role := range installed() {
		role.APIVersion, role.Kind = rbacv1.SchemeGroupVersion.String(), ClusterRole.Kind
		if role.Namespace != "" {
			role.Kind = Role.Kind
		}
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&role) // a role always converts
		o, _ := manifest.New(content)
		o.Role = manifest.Preexisting
		objects = append(objects, o)
	}
	return objects
})

// installed returns the roles that are there before the tree is applied.
func installed() []rbacv1.ClusterRole {
	role := func(name, partOf string, rules ...rbacv1.PolicyRule) rbacv1.ClusterRole {
		r := rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
		if partOf != "" {
			r.Labels = map[string]string{aggregateTo + partOf: "true"}
		}
		return r
	}
	aggregated := func(name, partOf string) rbacv1.ClusterRole {
		r := role(name, partOf)
		r.AggregationRule = &rbacv1.AggregationRule{
			ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{aggregateTo + name: "true"}}},
		}
		return r
	}
	const scalable = "daemonsets deployments deployments/scale replicasets replicasets/scale "
	return []rbacv1.ClusterRole{
		role("cluster-admin", "", everything()...),
		aggregated("admin", ""), aggregated("edit", "admin"), aggregated("view", "edit"),
		role("system:aggregate-to-view", "view",
			allow(read, "", "bindings configmaps endpoints events limitranges namespaces namespaces/status "+
				"persistentvolumeclaims persistentvolumeclaims/status pods pods/log pods/status "+
				"replicationcontrollers replicationcontrollers/scale replicationcontrollers/status "+
				"resourcequotas resourcequotas/status serviceaccounts services services/status"),
			allow(read, "apps", scalable+"controllerrevisions daemonsets/status deployments/status replicasets/status "+
				"statefulsets statefulsets/scale statefulsets/status"),
			allow(read, "extensions",
				scalable+"daemonsets/status deployments/status replicasets/status ingresses ingresses/status "+
					"networkpolicies replicationcontrollers/scale"),
			allow(read, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
			allow(read, "batch", "cronjobs cronjobs/status jobs jobs/status"),
			allow(read, "discovery.k8s.io", "endpointslices"),
			allow(read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
			allow(read, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
			allow(read, "resource.k8s.io", "resourceclaims resourceclaims/status resourceclaimtemplates")),
		role("system:aggregate-to-edit", "edit",
			allow(read+" "+write, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
			allow(write, "", "configmaps events persistentvolumeclaims pods replicationcontrollers "+
				"replicationcontrollers/scale serviceaccounts services"),
			allow("create", "", "pods/eviction serviceaccounts/token"),
			allow("impersonate", "", "serviceaccounts"),
			allow(write, "apps", scalable+"deployments/rollback statefulsets statefulsets/scale"),
			allow(write, "extensions",
				scalable+"deployments/rollback ingresses networkpolicies replicationcontrollers/scale"),
			allow(write, "autoscaling", "horizontalpodautoscalers"),
			allow(write, "batch", "cronjobs jobs"),
			allow(read+" "+write, "coordination.k8s.io", "leases"),
			allow(write, "networking.k8s.io", "ingresses networkpolicies"),
			allow(write, "policy", "poddisruptionbudgets"),
			allow(write, "resource.k8s.io", "resourceclaims resourceclaimtemplates")),
		role("system:aggregate-to-admin", "admin",
			allow(read+" "+write, rbacv1.GroupName, "rolebindings roles"),
			allow("create", "authorization.k8s.io", "localsubjectaccessreviews")),
		role("system:auth-delegator", "",
			allow("create", "authentication.k8s.io", "tokenreviews"),
			allow("create", "authorization.k8s.io", "subjectaccessreviews")),
		{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "extension-apiserver-authentication-reader"},
			Rules: []rbacv1.PolicyRule{{
				Verbs: strings.Fields(read), APIGroups: []string{""}, Resources: []string{"configmaps"},
				ResourceNames: []string{"extension-apiserver-authentication"},
			}}},
		role("flux-view", "view", allow(read, fluxGroups, "*")),
		role("flux-edit", "edit", allow(write, fluxGroups, "*")),
	}
}
