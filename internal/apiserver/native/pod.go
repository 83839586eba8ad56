package native

import (
	"encoding/json"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func pod(s site, p *corev1.Pod) {
	s.inPod = true
	podAnnotations(s.at("metadata", "annotations"), p.Annotations, &p.Spec)
	podSpec(s.at("spec"), &p.Spec, nil)
	profilesAgree(s.at("spec"), p.Annotations, &p.Spec)
	s.at("spec", "nodeName").forbidIf(p.Spec.NodeName != "" && len(p.Spec.SchedulingGates) > 0,
		"cannot be set until all schedulingGates have been cleared")
	for s, c := range s.at("spec").containers(&p.Spec) {
		s.at("image").may(c.Image, unpadded)
	}
}

// containers yields the containers and then the init containers of the spec at s, each with its site.
func (s site) containers(spec *corev1.PodSpec) iter.Seq2[site, *corev1.Container] {
	return func(yield func(site, *corev1.Container) bool) {
		for i := range spec.Containers {
			if !yield(s.at("containers").index(i), &spec.Containers[i]) {
				return
			}
		}
		for i := range spec.InitContainers {
			if !yield(s.at("initContainers").index(i), &spec.InitContainers[i]) {
				return
			}
		}
	}
}

// Containers returns the containers and the init containers of a pod.
func Containers(spec *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, c := range (site{}).containers(spec) {
		all = append(all, c)
	}
	return all
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	return slices.ContainsFunc(Containers(spec), func(c *corev1.Container) bool { return c.Name == name })
}

// podTemplate checks a template whose pods also get the volumes named in claims.
func podTemplate(s site, t *corev1.PodTemplateSpec, claims ...string) {
	templateMetadata(s, t)
	podSpec(s.at("spec"), &t.Spec, claims)
	profilesAgree(s.at("spec"), t.Annotations, &t.Spec)
}

func templateMetadata(s site, t *corev1.PodTemplateSpec) {
	s = s.at("metadata")
	s.at("labels").labels(t.Labels)
	s.add(apivalidation.ValidateAnnotations(t.Annotations, s.at("annotations").path)...)
	podAnnotations(s.at("annotations"), t.Annotations, &t.Spec)
}

var plainInteger = regexp.MustCompile(`^(0$|[-1-9])`)

func podAnnotations(s site, annotations map[string]string, spec *corev1.PodSpec) {
	profileAnnotations(s, annotations, spec)
	if cost, set := annotations[corev1.PodDeletionCost]; set {
		_, err := strconv.ParseInt(cost, 10, 32)
		s.key(corev1.PodDeletionCost).invalidIf(err != nil || !plainInteger.MatchString(cost), cost,
			"must be a 32bit integer")
	}
	if text := annotations[corev1.TolerationsAnnotationKey]; text != "" {
		var list []corev1.Toleration
		s := s.key(corev1.TolerationsAnnotationKey)
		s.invalidIf(json.Unmarshal([]byte(text), &list) != nil, text, "must be a list of tolerations in JSON")
		tolerations(s, list)
	}
	_, mirror := annotations[corev1.MirrorPodAnnotationKey]
	s.key(corev1.MirrorPodAnnotationKey).forbidIf(mirror && spec.NodeName == "", "must set spec.nodeName")
}

// podResources checks the budget of a whole pod, which is dropped before 1.34.
func podResources(s site, spec *corev1.PodSpec) {
	if spec.Resources == nil || !s.has(facts.PodLevelResources) {
		return
	}
	resources(s, spec.Resources)
	s.at("claims").forbidIf(spec.Resources.Claims != nil, "claims may not be set for Resources at pod-level")
	supported := func(s site, name corev1.ResourceName) {
		if !isHugePages(name) {
			enum(s, name, "cpu", "memory")
		}
	}
	whole := &corev1.Pod{Spec: *spec}
	requested := podresource.AggregateContainerRequests(whole, podresource.PodResourcesOptions{})
	for name, request := range spec.Resources.Requests {
		s := s.at("requests").key(string(name))
		supported(s, name)
		s.invalidIf(request.Cmp(requested[name]) < 0, request.String(),
			"must be greater than or equal to aggregate container requests")
	}
	limited := podresource.AggregateContainerLimits(whole, podresource.PodResourcesOptions{})
	for name, limit := range spec.Resources.Limits {
		s := s.at("limits").key(string(name))
		supported(s, name)
		exceeds := func(c corev1.Container) bool { return limit.Cmp(c.Resources.Limits[name]) < 0 }
		exceeded := slices.ContainsFunc(spec.Containers, exceeds) || isHugePages(name) && limit.Cmp(limited[name]) < 0
		s.invalidIf(exceeded, limit.String(), "must be greater than or equal to the limit of each container")
	}
}

// podClaims checks the claims of devices, which are dropped before 1.34.
func podClaims(s site, claims []corev1.PodResourceClaim) {
	if !s.has(facts.DynamicResourceAllocation) {
		return
	}
	names := distinct{}
	for i, claim := range claims {
		s := s.index(i)
		s.at("name").must(claim.Name, dnsLabel)
		names.add(s.at("name"), claim.Name)
		s.exactlyOne("`resourceClaimName` or `resourceClaimTemplateName`",
			claim.ResourceClaimName != nil, claim.ResourceClaimTemplateName != nil)
		s.at("resourceClaimName").ifSet(claim.ResourceClaimName, dnsSubdomain)
		s.at("resourceClaimTemplateName").ifSet(claim.ResourceClaimTemplateName, dnsSubdomain)
	}
}

func podSpec(s site, spec *corev1.PodSpec, claims []string) {
	volumes := podVolumes(s.at("volumes"), spec.Volumes, claims)
	grace := ptr.Deref(spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	names, ports := distinct{}, distinct{}
	podResources(s.at("resources"), spec)
	s.at("containers").requireIf(len(spec.Containers) == 0, "")
	for i := range spec.Containers {
		s, c := s.at("containers").index(i), &spec.Containers[i]
		container(s, c, spec, volumes)
		running(s, c, grace)
		names.add(s.at("name"), c.Name)
		hostPorts(s, c.Ports, ports)
		stopsBySignal := c.Lifecycle != nil && c.Lifecycle.StopSignal != nil && s.has(facts.ContainerStopSignals)
		s.at("lifecycle", "stopSignal").forbidIf(stopsBySignal && spec.OS == nil, "may not be set without spec.os.name")
		s.at("restartPolicy").forbidIf(c.RestartPolicy != nil && !s.has(facts.ContainerRestartPolicyField),
			"may not be set for non-init containers")
	}
	for i := range spec.InitContainers {
		s, c := s.at("initContainers").index(i), &spec.InitContainers[i]
		container(s, c, spec, volumes)
		initContainer(s, c, grace)
		names.add(s.at("name"), c.Name)
		hostPorts(s, c.Ports, distinct{})
	}
	s.at("ephemeralContainers").forbidIf(len(spec.EphemeralContainers) > 0, "cannot be set on create")
	enum(s.at("restartPolicy"), spec.RestartPolicy, "Always", "OnFailure", "Never")
	s.at("serviceAccountName").may(spec.ServiceAccountName, dnsSubdomain)
	s.at("nodeName").may(spec.NodeName, dnsSubdomain)
	s.at("hostname").may(spec.Hostname, dnsLabel)
	s.at("subdomain").may(spec.Subdomain, dnsLabel)
	s.at("priorityClassName").may(spec.PriorityClassName, dnsSubdomain)
	s.at("runtimeClassName").ifSet(spec.RuntimeClassName, dnsSubdomain)
	enumIfSet(s.at("preemptionPolicy"), spec.PreemptionPolicy, "PreemptLowerPriority", "Never")
	between(s.at("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	podClaims(s.at("resourceClaims"), spec.ResourceClaims)
	resources(s.at("overhead"), &corev1.ResourceRequirements{Limits: spec.Overhead})
	for i, gate := range spec.ReadinessGates {
		s.at("readinessGates").index(i).at("conditionType").is(string(gate.ConditionType), qualifiedName)
	}
	podSecurity(s, spec)
	podDNS(s, spec)
	scheduling(s, spec)
}

func podDNS(s site, spec *corev1.PodSpec) {
	enum(s.at("dnsPolicy"), spec.DNSPolicy, "ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
	for i, alias := range spec.HostAliases {
		s := s.at("hostAliases").index(i)
		s.at("ip").newIP(alias.IP)
		for j, name := range alias.Hostnames {
			s.at("hostnames").index(j).is(name, dnsSubdomain)
		}
	}
	s = s.at("dnsConfig")
	config := ptr.Deref(spec.DNSConfig, corev1.PodDNSConfig{})
	s.at("nameservers").requireIf(spec.DNSPolicy == "None" && len(config.Nameservers) == 0,
		"must provide at least one DNS nameserver when `dnsPolicy` is None")
	s.at("nameservers").invalidIf(len(config.Nameservers) > 3, config.Nameservers, "must not have more than 3 nameservers")
	for i, server := range config.Nameservers {
		s.at("nameservers").index(i).newIP(server)
	}
	s.at("searches").invalidIf(len(config.Searches) > 32, config.Searches, "must not have more than 32 search paths")
	for i, search := range config.Searches {
		if !s.has(facts.RelaxedDNSSearchValidation) {
			s.at("searches").index(i).is(strings.TrimSuffix(search, "."), dnsSubdomain)
		} else if search != "." {
			s.at("searches").index(i).is(strings.TrimSuffix(search, "."), validation.IsDNS1123SubdomainWithUnderscore)
		}
	}
	for i, option := range config.Options {
		s.at("options").index(i).requireIf(option.Name == "", "must not be empty")
	}
}
