package native

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

func pod(s site, p *corev1.Pod) {
	podAnnotations(s.at("metadata", "annotations"), p.Annotations, &p.Spec)
	podSpec(s.at("spec"), &p.Spec, nil)
	for name, containers := range containerLists(&p.Spec) {
		for i, c := range containers {
			s.at("spec", name).index(i).at("image").invalidIf(c.Image != strings.TrimSpace(c.Image), c.Image,
				"must not have leading or trailing whitespace")
		}
	}
}

func containerLists(spec *corev1.PodSpec) func(func(string, []corev1.Container) bool) {
	return func(yield func(string, []corev1.Container) bool) {
		_ = yield("containers", spec.Containers) && yield("initContainers", spec.InitContainers)
	}
}

// podTemplate checks a template whose pods also get the volumes named in claims.
func podTemplate(s site, t *corev1.PodTemplateSpec, claims ...string) {
	templateMetadata(s, t)
	podSpec(s.at("spec"), &t.Spec, claims)
}

func templateMetadata(s site, t *corev1.PodTemplateSpec) {
	s = s.at("metadata")
	s.at("labels").labels(t.Labels)
	s.add(apivalidation.ValidateAnnotations(t.Annotations, s.at("annotations").path)...)
	podAnnotations(s.at("annotations"), t.Annotations, &t.Spec)
}

func podAnnotations(s site, annotations map[string]string, spec *corev1.PodSpec) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		value := annotations[key]
		if name, ok := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix); ok {
			named := func(c corev1.Container) bool { return c.Name == name }
			s.key(key).invalidIf(!slices.ContainsFunc(spec.Containers, named) && !slices.ContainsFunc(spec.InitContainers, named),
				name, "container not found")
			known := value == "" || value == "runtime/default" || value == "unconfined" || strings.HasPrefix(value, "localhost/")
			s.key(key).invalidIf(!known, value, "invalid AppArmor profile name")
		}
		if key == corev1.SeccompPodAnnotationKey || strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix) {
			known := value == "runtime/default" || value == "docker/default" || value == "unconfined" || strings.HasPrefix(value, "localhost/")
			s.key(key).invalidIf(!known, value, "must be a valid seccomp profile")
		}
	}
}

// podResources checks the budget of a whole pod, which is dropped before 1.34.
func podResources(s site, spec *corev1.PodSpec) {
	if spec.Resources == nil || s.minor < 34 {
		return
	}
	resources(s, spec.Resources)
	needed := podresource.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, podresource.PodResourcesOptions{})
	for name, request := range spec.Resources.Requests {
		s.at("requests").key(string(name)).invalidIf(request.Cmp(needed[name]) < 0, request.String(), "must be greater than or equal to aggregate container requests")
	}
	for name, limit := range spec.Resources.Limits {
		exceeded := slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return limit.Cmp(c.Resources.Limits[name]) < 0 })
		s.at("limits").key(string(name)).invalidIf(exceeded, limit.String(), "must be greater than or equal to the limit of each container")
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
		s.at("restartPolicy").forbidIf(s.minor < 34 && c.RestartPolicy != nil, "may not be set for non-init containers")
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
	s.at("shareProcessNamespace").invalidIf(spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false), true,
		"ShareProcessNamespace and HostPID cannot both be enabled")
	if s.minor >= 33 && s.minor < 35 && !ptr.Deref(spec.HostUsers, true) {
		s.at("hostUsers").forbidIf(spec.HostNetwork || spec.HostPID || spec.HostIPC, "may not be false with hostNetwork, hostPID or hostIPC")
	}
	if spec.OS != nil {
		mustEnum(s.at("os", "name"), spec.OS.Name, "linux", "windows")
	}
	for i, gate := range spec.ReadinessGates {
		s.at("readinessGates").index(i).at("conditionType").is(string(gate.ConditionType), qualifiedName)
	}
	podSecurity(s.at("securityContext"), spec)
	podDNS(s, spec)
	scheduling(s, spec)
}

func podDNS(s site, spec *corev1.PodSpec) {
	enum(s.at("dnsPolicy"), spec.DNSPolicy, "ClusterFirstWithHostNet", "ClusterFirst", "Default", "None")
	for i, alias := range spec.HostAliases {
		s := s.at("hostAliases").index(i)
		s.at("ip").ip(alias.IP)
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
		s.at("nameservers").index(i).ip(server)
	}
	s.at("searches").invalidIf(len(config.Searches) > 32, config.Searches, "must not have more than 32 search paths")
	for i, search := range config.Searches {
		if !s.allows(32, 33) {
			s.at("searches").index(i).is(strings.TrimSuffix(search, "."), dnsSubdomain)
		} else if search != "." {
			s.at("searches").index(i).is(strings.TrimSuffix(search, "."), validation.IsDNS1123SubdomainWithUnderscore)
		}
	}
	for i, option := range config.Options {
		s.at("options").index(i).requireIf(option.Name == "", "must not be empty")
	}
}

func unixID(s site, id *int64) { between(s, id, 0, math.MaxInt32) }

var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

func podSecurity(s site, spec *corev1.PodSpec) {
	c := spec.SecurityContext
	if c == nil {
		return
	}
	unixID(s.at("fsGroup"), c.FSGroup)
	unixID(s.at("runAsUser"), c.RunAsUser)
	unixID(s.at("runAsGroup"), c.RunAsGroup)
	for i := range c.SupplementalGroups {
		unixID(s.at("supplementalGroups").index(i), &c.SupplementalGroups[i])
	}
	enumIfSet(s.at("fsGroupChangePolicy"), c.FSGroupChangePolicy, "Always", "OnRootMismatch")
	if s.minor >= 33 {
		enumIfSet(s.at("supplementalGroupsPolicy"), c.SupplementalGroupsPolicy, "Merge", "Strict")
		enumIfSet(s.at("seLinuxChangePolicy"), c.SELinuxChangePolicy, "MountOption", "Recursive")
	}
	names := distinct{}
	for i, sysctl := range c.Sysctls {
		s := s.at("sysctls").index(i).at("name")
		s.invalidIf(!sysctlName.MatchString(sysctl.Name), sysctl.Name, "must match regex "+sysctlName.String())
		names.add(s, sysctl.Name)
	}
	profiles(s, c.SeccompProfile, c.AppArmorProfile)
}

func containerSecurity(s site, c *corev1.SecurityContext) {
	if c == nil {
		return
	}
	unixID(s.at("runAsUser"), c.RunAsUser)
	unixID(s.at("runAsGroup"), c.RunAsGroup)
	if s.minor >= 33 {
		enumIfSet(s.at("procMount"), c.ProcMount, "Default", "Unmasked")
	}
	if !ptr.Deref(c.AllowPrivilegeEscalation, true) {
		s.invalidIf(ptr.Deref(c.Privileged, false), "privileged", "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		s.invalidIf(c.Capabilities != nil && slices.Contains(c.Capabilities.Add, "CAP_SYS_ADMIN"), "CAP_SYS_ADMIN",
			"cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
	}
	profiles(s, c.SeccompProfile, c.AppArmorProfile)
}

func profiles(s site, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	profile := func(s site, kind string, local *string) {
		mustEnum(s.at("type"), kind, "Localhost", "RuntimeDefault", "Unconfined")
		s.at("localhostProfile").requireIf(kind == "Localhost" && local == nil, "must be set when type is Localhost")
		s.at("localhostProfile").forbidIf(kind != "Localhost" && local != nil, "can only be set when type is Localhost")
	}
	if seccomp != nil {
		profile(s.at("seccompProfile"), string(seccomp.Type), seccomp.LocalhostProfile)
		s.at("seccompProfile", "localhostProfile").ifSet(seccomp.LocalhostProfile, descendingPath)
	}
	if appArmor != nil {
		profile(s.at("appArmorProfile"), string(appArmor.Type), appArmor.LocalhostProfile)
		if name := appArmor.LocalhostProfile; name != nil {
			s.at("appArmorProfile", "localhostProfile").invalidIf(*name == "" || *name != strings.TrimSpace(*name), *name, "must not be empty or padded with whitespace")
		}
	}
}
