package native

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"flate/internal/facts"
)

// selects checks a workload's selector, and that it selects the template.
func selects(s site, selector *metav1.LabelSelector, t *corev1.PodTemplateSpec) {
	if selector == nil {
		s.at("selector").required("")
		return
	}
	s.at("selector").selector(selector)
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if err == nil && !matcher.Matches(labels.Set(t.Labels)) {
		s.at("template", "metadata", "labels").invalid(t.Labels, "`selector` does not match template `labels`")
	}
}

// perpetual checks what sets a long-running workload apart from a Job.
func perpetual(s site, selector *metav1.LabelSelector, t *corev1.PodTemplateSpec) {
	selects(s, selector, t)
	s.at("selector").invalidIf(selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0, "",
		"empty selector is invalid")
	s = s.at("template", "spec")
	enum(s.at("restartPolicy"), t.Spec.RestartPolicy, "Always")
	s.at("activeDeadlineSeconds").forbidIf(t.Spec.ActiveDeadlineSeconds != nil,
		"activeDeadlineSeconds is not supported in this kind of workload")
}

func replicated(s site, selector *metav1.LabelSelector, t *corev1.PodTemplateSpec, minReadySeconds int32) {
	perpetual(s, selector, t)
	podTemplate(s.at("template"), t)
	atLeast(s.at("minReadySeconds"), &minReadySeconds, 0)
}

func deployment(s site, d *appsv1.Deployment) {
	s, spec := s.at("spec"), &d.Spec
	replicated(s, spec.Selector, &spec.Template, spec.MinReadySeconds)
	atLeast(s.at("replicas"), spec.Replicas, 0)
	atLeast(s.at("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	s.at("progressDeadlineSeconds").invalidIf(*spec.ProgressDeadlineSeconds <= spec.MinReadySeconds,
		*spec.ProgressDeadlineSeconds,
		"must be greater than minReadySeconds")
	enum(s.at("strategy", "type"), spec.Strategy.Type, "Recreate", "RollingUpdate")
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		s := s.at("strategy", "rollingUpdate")
		s.forbidIf(spec.Strategy.Type == "Recreate", "may not be specified when strategy `type` is 'Recreate'")
		unavailable := s.at("maxUnavailable").countOrPercent(rolling.MaxUnavailable, true)
		surge := s.at("maxSurge").countOrPercent(rolling.MaxSurge, false)
		s.at("maxUnavailable").invalidIf(spec.Strategy.Type == "RollingUpdate" && unavailable == 0 && surge == 0, 0,
			"may not be 0 when `maxSurge` is 0")
	}
}

func replicaSet(s site, r *appsv1.ReplicaSet) {
	replicated(s.at("spec"), r.Spec.Selector, &r.Spec.Template, r.Spec.MinReadySeconds)
	atLeast(s.at("spec", "replicas"), r.Spec.Replicas, 0)
}

func replicationController(s site, r *corev1.ReplicationController) {
	s = s.at("spec")
	atLeast(s.at("replicas"), r.Spec.Replicas, 0)
	if r.Spec.Template == nil {
		s.at("template").required("")
		return
	}
	replicated(s, &metav1.LabelSelector{MatchLabels: r.Spec.Selector}, r.Spec.Template, r.Spec.MinReadySeconds)
}

func daemonSet(s site, d *appsv1.DaemonSet) {
	s, spec := s.at("spec"), &d.Spec
	replicated(s, spec.Selector, &spec.Template, spec.MinReadySeconds)
	atLeast(s.at("revisionHistoryLimit"), spec.RevisionHistoryLimit, 0)
	enum(s.at("updateStrategy", "type"), spec.UpdateStrategy.Type, "OnDelete", "RollingUpdate")
	if rolling := spec.UpdateStrategy.RollingUpdate; spec.UpdateStrategy.Type == "RollingUpdate" {
		s := s.at("updateStrategy", "rollingUpdate")
		unavailable := s.at("maxUnavailable").countOrPercent(rolling.MaxUnavailable, true)
		surge := s.at("maxSurge").countOrPercent(rolling.MaxSurge, true)
		s.at("maxUnavailable").requireIf(unavailable == 0 && surge == 0, "cannot be 0 when maxSurge is 0")
		s.at("maxSurge").invalidIf(unavailable != 0 && surge != 0, rolling.MaxSurge.String(),
			"may not be set when maxUnavailable is non-zero")
	}
}

func statefulSet(s site, set *appsv1.StatefulSet) {
	s, spec := s.at("spec"), &set.Spec
	perpetual(s, spec.Selector, &spec.Template)
	atLeast(s.at("replicas"), spec.Replicas, 0)
	atLeast(s.at("minReadySeconds"), &spec.MinReadySeconds, 0)
	enum(s.at("podManagementPolicy"), spec.PodManagementPolicy, "OrderedReady", "Parallel")
	if spec.UpdateStrategy.Type != "Recreate" || !s.has(facts.StatefulSetRecreateStrategy) {
		enum(s.at("updateStrategy", "type"), spec.UpdateStrategy.Type, "OnDelete", "RollingUpdate")
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		s := s.at("updateStrategy", "rollingUpdate")
		s.forbidIf(spec.UpdateStrategy.Type != "RollingUpdate", "only allowed for updateStrategy 'RollingUpdate'")
		atLeast(s.at("partition"), rolling.Partition, 0)
		if most := rolling.MaxUnavailable; most != nil && s.has(facts.MaxUnavailableStatefulSet) {
			s := s.at("maxUnavailable")
			s.invalidIf(s.countOrPercent(most, true) == 0, most.String(), "cannot be 0")
		}
	}
	retention := spec.PersistentVolumeClaimRetentionPolicy
	enum(s.at("persistentVolumeClaimRetentionPolicy", "whenDeleted"), retention.WhenDeleted, "Retain", "Delete")
	enum(s.at("persistentVolumeClaimRetentionPolicy", "whenScaled"), retention.WhenScaled, "Retain", "Delete")
	if spec.Ordinals != nil {
		atLeast(s.at("ordinals", "start"), &spec.Ordinals.Start, 0)
	}
	if s.has(facts.CheckedStatefulSetServiceName) {
		s.at("serviceName").may(spec.ServiceName, dnsLabel)
	}
	if !s.has(facts.CheckedStatefulSetPods) {
		templateMetadata(s.at("template"), &spec.Template)
		return
	}
	var claims []string
	for i := range spec.VolumeClaimTemplates {
		claims = append(claims, spec.VolumeClaimTemplates[i].Name)
		s.at("volumeClaimTemplates").index(i).at("metadata", "name").must(claims[i], dnsLabel)
		claim(s.at("volumeClaimTemplates").index(i), &spec.VolumeClaimTemplates[i])
	}
	// The controller sets these two on each pod.
	template := spec.Template
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	podTemplate(s.at("template"), &template, claims...)
}
