// Package native is the API server's judgement of Kubernetes' own kinds, as far
// as it needs nothing but the object: call [Decode], then [Validate].
//
// To add a rule, write a line in the function of its kind; a new kind also gets
// a place in kindRules. Where the server's behaviour is in doubt, accept.
package native

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	extensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
)

// A Server is the API server that an object is sent to, and how.
type Server struct {
	// Minor is the minor version of Kubernetes.
	Minor int
	// ClientSide is set for a plain create, which forgives unknown fields and repeated keys.
	ClientSide bool
	// AllGates turns on the feature gates that lift a rule and are off by default.
	AllGates bool
}

// Has reports whether the server has a feature.
func (s Server) Has(feature facts.KubeFeature) bool { return feature.In(s.Minor, s.AllGates) }

func typeOf(content map[string]any) reflect.Type {
	apiVersion, kind := manifest.Field[string](content, "apiVersion"), manifest.Field[string](content, "kind")
	switch apiVersion + "/" + kind {
	case "apiextensions.k8s.io/v1/CustomResourceDefinition":
		return reflect.TypeFor[extensionsv1.CustomResourceDefinition]()
	case "apiregistration.k8s.io/v1/APIService":
		return reflect.TypeFor[aggregatedAPI]()
	}
	if strings.HasPrefix(kind, "MutatingAdmissionPolicy") && strings.HasPrefix(apiVersion, registrationv1.GroupName+"/") {
		apiVersion = registrationv1.SchemeGroupVersion.String() // the earlier versions have the same fields
	}
	return scheme.Scheme.AllKnownTypes()[schema.FromAPIVersionAndKind(apiVersion, kind)]
}

// Check returns what the server refuses in the types and field names of an
// object, and warnings about the fields that it drops.
func Check(content map[string]any, server Server) []diag.Diagnostic {
	w := walker{Server: server}
	if t := typeOf(content); t != nil {
		w.value(content, t, nil)
	}
	return w.sorted()
}

// CheckMetadata is [Check] for the metadata of a custom resource.
func CheckMetadata(metadata any, server Server) []diag.Diagnostic {
	w := walker{Server: server, path: []segment{{name: "metadata"}}}
	w.value(metadata, reflect.TypeFor[metav1.ObjectMeta](), nil)
	return w.sorted()
}

// normalizedType returns the Go type through which Flux passes an object, or nil.
func normalizedType(content map[string]any) reflect.Type {
	switch content["kind"] {
	case "Role", "ClusterRole", "CustomResourceDefinition", "APIService":
		return nil
	}
	return typeOf(content)
}

// Dropped returns a warning for each field that is lost when an object passes through the Go types
// of a minor version, as it does when Flux normalizes it. An object that the server will refuse has none.
func Dropped(content map[string]any, minor int) []diag.Diagnostic {
	w := walker{Server: Server{Minor: minor, ClientSide: true}, normalizing: true}
	if t := normalizedType(content); t != nil {
		w.value(content, t, nil)
	}
	if Refused(w.found) {
		return nil
	}
	// An encrypted object has its own warning.
	return slices.DeleteFunc(w.sorted(), func(d diag.Diagnostic) bool { return d.Field == "sops" })
}

// DropLater removes the fields that flate's Go types have, and those of a minor version lack.
func DropLater(content map[string]any, minor int) {
	if t := normalizedType(content); t != nil {
		dropLater(content, t, minor)
	}
}

// Refused reports whether one of the diagnostics is an error.
func Refused(found []diag.Diagnostic) bool {
	return slices.ContainsFunc(found, func(d diag.Diagnostic) bool { return d.Severity == diag.Error })
}

// Decode returns an object as its Go type, with the server's defaults. It
// returns nil for a kind that is not Kubernetes' own, or content of the wrong types.
func Decode(content map[string]any) metav1.Object {
	t := typeOf(content)
	if t == nil {
		return nil
	}
	obj, ok := reflect.New(t).Interface().(metav1.Object)
	if !ok || runtime.DefaultUnstructuredConverter.FromUnstructured(content, obj) != nil {
		return nil
	}
	setDefaults(obj)
	return obj
}

// Validate applies the rules of its kind to an object from [Decode].
func Validate(obj metav1.Object, server Server) []diag.Diagnostic {
	return validate(newSite(server), obj)
}

func validate(s site, obj metav1.Object) []diag.Diagnostic {
	if !validateKind(s, obj) {
		return Metadata(obj, pathSegment)
	}
	switch obj.(type) {
	case *aggregatedAPI, *policyv1.PodDisruptionBudget, *coordinationv1.Lease, *nodev1.RuntimeClass,
		*registrationv1.ValidatingWebhookConfiguration, *registrationv1.MutatingWebhookConfiguration,
		*registrationv1.ValidatingAdmissionPolicy, *registrationv1.ValidatingAdmissionPolicyBinding,
		*registrationv1.MutatingAdmissionPolicy, *registrationv1.MutatingAdmissionPolicyBinding:
	default:
		for i, name := range obj.GetFinalizers() {
			s.at("metadata", "finalizers").index(i).is(name, finalizer)
		}
	}
	return append(Metadata(obj, nameFormat(s, obj)), Refusals(*s.errs)...)
}

// A rule validates an object and reports true, if that is of its kind.
type rule func(s site, obj any) bool

// kindRules has a row for each kind that has rules.
var kindRules = []rule{
	on(configMap), on(secret), on(serviceAccount), on(namespace), on(lease),
	on(deployment), on(statefulSet), on(daemonSet), on(replicaSet), on(replicationController),
	on(pod), on(barePodTemplate), on(job), on(cronJob),
	on(role), on(clusterRole), on(roleBinding), on(clusterRoleBinding),
	on(service), on(endpoints), on(endpointSlice), on(serviceCIDR), on(ingress), on(ingressClass), on(networkPolicy),
	on(claim), on(persistentVolume), on(storageClass), on(csiDriver), on(volumeAttributesClass),
	on(autoscaler), on(autoscalerV1), on(disruptionBudget),
	on(resourceQuota), on(limitRange), on(priorityClass), on(runtimeClass),
	on(deviceClass), on(resourceClaim), on(resourceClaimTemplate),
	on(validatingWebhooks), on(mutatingWebhooks), on(admissionPolicy), on(admissionPolicyBinding),
	on(mutatingPolicy), on(mutatingPolicyBinding),
	on(apiService), on(flowSchema), on(priorityLevel),
}

func on[T any](validate func(site, *T)) rule {
	return func(s site, obj any) bool {
		typed, ok := obj.(*T)
		if ok {
			validate(s, typed)
		}
		return ok
	}
}

// validateKind reports whether there are rules for the kind.
func validateKind(s site, obj metav1.Object) bool {
	return slices.ContainsFunc(kindRules, func(validate rule) bool { return validate(s, obj) })
}

func nameFormat(s site, obj metav1.Object) format {
	switch obj.(type) {
	case *corev1.Namespace, *appsv1.StatefulSet:
		return dnsLabel
	case *corev1.Service:
		return s.serviceName()
	case *rbacv1.Role, *rbacv1.ClusterRole, *rbacv1.RoleBinding, *rbacv1.ClusterRoleBinding,
		*policyv1.PodDisruptionBudget, *aggregatedAPI:
		return pathSegment
	}
	return dnsSubdomain
}

// Metadata applies the rules that all kinds share, with name as the format of the name.
func Metadata(obj metav1.Object, name func(string) []string) []diag.Diagnostic {
	valid := func(text string, prefix bool) []string {
		if prefix && len(text) > 1 && strings.HasSuffix(text, "-") {
			text = text[:len(text)-2] + "a" // as the server does for generateName
		}
		return name(text)
	}
	errs := apivalidation.ValidateObjectMetaAccessor(obj, obj.GetNamespace() != "", valid, field.NewPath("metadata"))
	// The server overwrites the generation.
	return Refusals(slices.DeleteFunc(errs, func(e *field.Error) bool { return e.Field == "metadata.generation" }))
}

// clockType matches the name, taken from the clock, that the server gives the type of self in a rule.
var clockType = regexp.MustCompile(`selfType\d+`)

// Refusals turns the server's errors into diagnostics, in a fixed order.
func Refusals(errs field.ErrorList) []diag.Diagnostic {
	found := make([]diag.Diagnostic, len(errs))
	for i, err := range errs {
		found[i] = diag.Diagnostic{Severity: diag.Error, Refusal: diag.Invalid, Field: err.Field, Message: err.Error()}
		if err.Field == "" || err.Field == "<nil>" {
			found[i].Field, found[i].Message = "", err.ErrorBody()
		}
		found[i].Message = clockType.ReplaceAllString(found[i].Message, "self")
	}
	slices.SortFunc(found, diag.Compare)
	return slices.Compact(found)
}

func finalizer(name string) []string {
	standard := []string{"kubernetes", metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	if strings.Contains(name, "/") || slices.Contains(standard, name) {
		return nil
	}
	return []string{"name is neither a standard finalizer name nor is it fully qualified"}
}

func namespace(s site, n *corev1.Namespace) {
	for i, name := range n.Spec.Finalizers {
		s.at("spec", "finalizers").index(i).must(string(name), qualifiedName, finalizer)
	}
	_, errs := podSecurityPolicy(n.Labels)
	s.add(errs...)
}

// serviceAccount has no rules beyond those of its metadata.
func serviceAccount(site, *corev1.ServiceAccount) {}

func barePodTemplate(s site, t *corev1.PodTemplate) { podTemplate(s.at("template"), &t.Template) }

func lease(s site, l *coordinationv1.Lease) {
	atLeast(s.at("spec", "leaseDurationSeconds"), l.Spec.LeaseDurationSeconds, 1)
	atLeast(s.at("spec", "leaseTransitions"), l.Spec.LeaseTransitions, 0)
}

// IsNamespaceName reports whether a namespace can have a name.
func IsNamespaceName(name string) bool { return len(dnsLabel(name)) == 0 }
