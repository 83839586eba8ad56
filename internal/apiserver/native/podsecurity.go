package native

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

var podSecurityChecks = sync.OnceValue(func() policy.Evaluator {
	evaluator, _ := policy.NewEvaluator(policy.DefaultChecks(), nil) // the library's own checks are well-formed
	return evaluator
})

func podSecurityPolicy(namespaceLabels map[string]string) (api.Policy, field.ErrorList) {
	open := api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}
	return api.PolicyToEvaluate(namespaceLabels, api.Policy{Enforce: open, Audit: open, Warn: open})
}

// EnforcesPodSecurity reports whether a namespace can refuse any pod.
func EnforcesPodSecurity(namespaceLabels map[string]string) bool {
	levels, _ := podSecurityPolicy(namespaceLabels)
	return levels.Enforce.Level != api.LevelPrivileged
}

// PodSecurity returns why the Pod Security level that a namespace enforces refuses a pod, or "".
func PodSecurity(namespaceLabels map[string]string, pod *corev1.PodTemplateSpec, server Server) string {
	levels, _ := podSecurityPolicy(namespaceLabels)
	if levels.Enforce.Level == api.LevelPrivileged {
		return ""
	}
	level := levels.Enforce
	if own := api.MajorMinorVersion(1, server.Minor); own.Older(level.Version) {
		level.Version = own
	}
	result := policy.AggregateCheckResults(podSecurityChecks().EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return ""
	}
	return fmt.Sprintf("violates PodSecurity %q: %s", levels.Enforce.String(), result.ForbiddenDetail())
}
