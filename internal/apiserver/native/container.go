package native

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func protocol(s site, p corev1.Protocol) { mustEnum(s, p, "SCTP", "TCP", "UDP") }

func container(s site, c *corev1.Container, pod *corev1.PodSpec, volumes volumeSet) {
	s.at("name").must(c.Name, dnsLabel)
	s.at("image").must(c.Image)
	enum(s.at("imagePullPolicy"), c.ImagePullPolicy, "Always", "IfNotPresent", "Never")
	enum(s.at("terminationMessagePolicy"), c.TerminationMessagePolicy, "File", "FallbackToLogsOnError")
	containerPorts(s.at("ports"), c.Ports, pod.HostNetwork)
	for i := range c.Env {
		envVar(s.at("env").index(i), &c.Env[i])
	}
	for i := range c.EnvFrom {
		envFrom(s.at("envFrom").index(i), &c.EnvFrom[i])
	}
	mounts(s, c, volumes)
	resources(s.at("resources"), &c.Resources)
	containerClaims(s.at("resources", "claims"), c.Resources.Claims, pod)
	resizePolicy(s.at("resizePolicy"), c.ResizePolicy, pod)
	restartRules(s, c)
	containerSecurity(s.at("securityContext"), c.SecurityContext, pod)
}

func containerClaims(s site, claims []corev1.ResourceClaim, pod *corev1.PodSpec) {
	if !s.has(facts.DynamicResourceAllocation) {
		return
	}
	for i, claim := range claims {
		if !slices.ContainsFunc(pod.ResourceClaims, func(p corev1.PodResourceClaim) bool { return p.Name == claim.Name }) {
			s.add(field.NotFound(s.index(i).path, claim.Name))
		}
		s.index(i).at("request").may(claim.Request, dnsLabel)
		repeats := slices.ContainsFunc(claims[:i], func(earlier corev1.ResourceClaim) bool {
			return earlier.Name == claim.Name &&
				(earlier.Request == claim.Request || earlier.Request == "" || claim.Request == "")
		})
		s.index(i).invalidIf(repeats, claim.Name, "repeats an earlier claim")
	}
}

func resizePolicy(s site, policies []corev1.ContainerResizePolicy, pod *corev1.PodSpec) {
	if !s.has(facts.InPlacePodVerticalScaling) {
		return
	}
	names := distinct{}
	for _, policy := range policies {
		mustEnum(s, policy.ResourceName, "cpu", "memory")
		names.add(s, string(policy.ResourceName))
		mustEnum(s, policy.RestartPolicy, "NotRequired", "RestartContainer")
		s.invalidIf(pod.RestartPolicy == "Never" && policy.RestartPolicy != "NotRequired", policy.RestartPolicy,
			"must be 'NotRequired' when `restartPolicy` is 'Never'")
	}
}

// restartRules checks a container's own way to restart, which 1.34 drops (admit-container-restart-policy).
func restartRules(s site, c *corev1.Container) {
	if !s.has(facts.ContainerRestartRules) {
		return
	}
	enumIfSet(s.at("restartPolicy"), c.RestartPolicy, "Always", "Never", "OnFailure")
	s.at("restartPolicy").requireIf(len(c.RestartPolicyRules) > 0 && c.RestartPolicy == nil,
		"must specify restartPolicy when restart rules are used")
	for i, rule := range c.RestartPolicyRules {
		s := s.at("restartPolicyRules").index(i)
		s.at("exitCodes").requireIf(rule.ExitCodes == nil, "must be specified")
		if rule.ExitCodes != nil {
			enum(s.at("exitCodes", "operator"), rule.ExitCodes.Operator, "In", "NotIn")
		}
	}
}

// running checks what only a container that keeps running may have.
func running(s site, c *corev1.Container, grace int64) {
	probe(s.at("livenessProbe"), c.LivenessProbe, false)
	probe(s.at("readinessProbe"), c.ReadinessProbe, true)
	probe(s.at("startupProbe"), c.StartupProbe, false)
	if c.Lifecycle != nil {
		hook(s.at("lifecycle", "postStart"), c.Lifecycle.PostStart, grace)
		hook(s.at("lifecycle", "preStop"), c.Lifecycle.PreStop, grace)
	}
}

func initContainer(s site, c *corev1.Container, grace int64) {
	if !s.has(facts.ContainerRestartPolicyField) {
		enumIfSet(s.at("restartPolicy"), c.RestartPolicy, "Always")
	}
	if ptr.Deref(c.RestartPolicy, "") == "Always" {
		running(s, c, grace)
		return
	}
	const detail = "may not be set for init containers without restartPolicy=Always"
	s.at("lifecycle").forbidIf(c.Lifecycle != nil, detail)
	s.at("livenessProbe").forbidIf(c.LivenessProbe != nil, detail)
	s.at("readinessProbe").forbidIf(c.ReadinessProbe != nil, detail)
	s.at("startupProbe").forbidIf(c.StartupProbe != nil, detail)
}

func containerPorts(s site, ports []corev1.ContainerPort, hostNetwork bool) {
	names := distinct{}
	for i, port := range ports {
		s := s.index(i)
		if port.Name != "" {
			s.at("name").is(port.Name, portName)
			names.add(s.at("name"), port.Name)
		}
		if port.ContainerPort == 0 {
			s.at("containerPort").required("")
		} else {
			s.at("containerPort").port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			s.at("hostPort").port(port.HostPort)
			s.at("hostPort").invalidIf(hostNetwork && port.HostPort != port.ContainerPort, port.HostPort,
				"must match `containerPort` when `hostNetwork` is true")
		}
		protocol(s.at("protocol"), port.Protocol)
	}
}

func hostPorts(s site, ports []corev1.ContainerPort, taken distinct) {
	for i, port := range ports {
		if port.HostPort != 0 {
			taken.add(s.at("ports").index(i).at("hostPort"),
				fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
		}
	}
}

func (s site) envName() format {
	if !s.has(facts.RelaxedEnvironmentVariableValidation) {
		return validation.IsEnvVarName
	}
	return validation.IsRelaxedEnvVarName
}

func envVar(s site, env *corev1.EnvVar) {
	s.at("name").must(env.Name, s.envName())
	from := env.ValueFrom
	if from == nil {
		return
	}
	s = s.at("valueFrom")
	s.exactlyOne("source of the value", from.FieldRef != nil, from.ResourceFieldRef != nil,
		from.ConfigMapKeyRef != nil, from.SecretKeyRef != nil, from.FileKeyRef != nil)
	s.invalidIf(env.Value != "", "", "may not be specified when `value` is not empty")
	fieldRef(s.at("fieldRef"), from.FieldRef, "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
		"spec.host",
		"spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	resourceFieldRef(s.at("resourceFieldRef"), from.ResourceFieldRef)
	if ref := from.ConfigMapKeyRef; ref != nil {
		s.at("configMapKeyRef", "name").is(ref.Name, dnsSubdomain)
		s.at("configMapKeyRef", "key").must(ref.Key, configKey)
	}
	if ref := from.SecretKeyRef; ref != nil {
		s.at("secretKeyRef", "name").is(ref.Name, dnsSubdomain)
		s.at("secretKeyRef", "key").must(ref.Key, configKey)
	}
}

func envFrom(s site, from *corev1.EnvFromSource) {
	s.at("prefix").may(from.Prefix, s.envName())
	s.exactlyOne("`configMapRef` or `secretRef`", from.ConfigMapRef != nil, from.SecretRef != nil)
	if from.ConfigMapRef != nil {
		s.at("configMapRef", "name").must(from.ConfigMapRef.Name, namePrefix)
	}
	if from.SecretRef != nil {
		s.at("secretRef", "name").must(from.SecretRef.Name, namePrefix)
	}
}

func fieldRef(s site, ref *corev1.ObjectFieldSelector, allowed ...string) {
	if ref == nil {
		return
	}
	enum(s.at("apiVersion"), ref.APIVersion, "v1")
	s = s.at("fieldPath")
	base, key, subscripted := strings.Cut(ref.FieldPath, "['")
	key, closed := strings.CutSuffix(key, "']")
	switch {
	case subscripted && closed && base == "metadata.labels":
		s.is(key, qualifiedName)
	case subscripted && closed && base == "metadata.annotations":
		s.is(key, anyCase(qualifiedName))
	default:
		mustEnum(s, ref.FieldPath, allowed...)
	}
}

func resourceFieldRef(s site, ref *corev1.ResourceFieldSelector) {
	if ref == nil {
		return
	}
	if !strings.HasPrefix(ref.Resource, "limits.hugepages-") && !strings.HasPrefix(ref.Resource, "requests.hugepages-") {
		mustEnum(s.at("resource"), ref.Resource, "limits.cpu", "limits.ephemeral-storage", "limits.memory",
			"requests.cpu", "requests.ephemeral-storage", "requests.memory")
	}
	switch {
	case ref.Divisor.IsZero():
	case strings.HasSuffix(ref.Resource, ".cpu"):
		enum(s.at("divisor"), ref.Divisor.String(), "1m", "1")
	default:
		enum(s.at("divisor"), ref.Divisor.String(), "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti",
			"1Pi", "1Ei")
	}
}

func mounts(s site, c *corev1.Container, volumes volumeSet) {
	volume := func(s site, name string) {
		s.must(name)
		if _, declared := volumes[name]; !declared {
			s.add(field.NotFound(s.path, name))
		}
	}
	paths, mounted := distinct{}, distinct{}
	for i, mount := range c.VolumeMounts {
		s := s.at("volumeMounts").index(i)
		volume(s.at("name"), mount.Name)
		mounted[mount.Name] = true
		s.at("mountPath").must(mount.MountPath)
		paths.add(s.at("mountPath"), mount.MountPath)
		s.at("subPath").may(mount.SubPath, descendingPath)
		s.at("subPathExpr").may(mount.SubPathExpr, descendingPath)
		s.at("subPathExpr").invalidIf(mount.SubPath != "" && mount.SubPathExpr != "", mount.SubPathExpr,
			"subPathExpr and subPath are mutually exclusive")
		enumIfSet(s.at("mountPropagation"), mount.MountPropagation, "Bidirectional", "HostToContainer", "None")
		privileged := c.SecurityContext != nil && ptr.Deref(c.SecurityContext.Privileged, false)
		s.at("mountPropagation").forbidIf(ptr.Deref(mount.MountPropagation, "") == "Bidirectional" && !privileged,
			"Bidirectional mount propagation is available only to privileged containers")
		if s.has(facts.RecursiveReadOnlyMounts) && ptr.Deref(mount.RecursiveReadOnly, "Disabled") != "Disabled" {
			enumIfSet(s.at("recursiveReadOnly"), mount.RecursiveReadOnly, "Disabled", "Enabled", "IfPossible")
			s.at("recursiveReadOnly").forbidIf(!mount.ReadOnly, "may only be specified when readOnly is true")
			s.at("recursiveReadOnly").forbidIf(ptr.Deref(mount.MountPropagation, "None") != "None",
				"may only be specified when mountPropagation is None or not specified")
		}
	}
	for i, device := range c.VolumeDevices {
		s := s.at("volumeDevices").index(i)
		volume(s.at("name"), device.Name)
		mounted.add(s.at("name"), device.Name)
		isClaim, declared := volumes[device.Name]
		s.at("name").invalidIf(declared && !isClaim, device.Name,
			"can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
		s.at("devicePath").must(device.DevicePath, noBacksteps)
		paths.add(s.at("devicePath"), device.DevicePath)
	}
}

func isHugePages(name corev1.ResourceName) bool { return strings.HasPrefix(string(name), "hugepages-") }

// isExtended reports whether a resource is counted in whole units by a device plugin or the like.
func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), "kubernetes.io/")
}

func containerResource(text string) []string {
	name := corev1.ResourceName(text)
	standard := name == "cpu" || name == "memory" || name == "ephemeral-storage" || isHugePages(name)
	switch {
	case !standard && !strings.Contains(text, "/"):
		return []string{"must be a standard resource for containers"}
	case isExtended(name) && strings.HasPrefix(text, "requests."):
		return []string{"doesn't follow extended resource name standard"}
	}
	return qualifiedName(text)
}

func containerResources(s site, list corev1.ResourceList) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		s, amount := s.key(string(name)), list[name]
		s.is(string(name), containerResource)
		if size, huge := strings.CutPrefix(string(name), "hugepages-"); huge {
			page, err := resource.ParseQuantity(size)
			whole := err == nil && page.Sign() > 0 && page.MilliValue()%1000 == 0 && amount.Value()%page.Value() == 0
			s.invalidIf(!whole, amount.String(), "is not positive integer multiple of "+string(name))
		}
		s.notNegative(amount)
		s.invalidIf(isExtended(name) && amount.MilliValue()%1000 != 0, amount.String(), "must be an integer")
	}
}

func resources(s site, r *corev1.ResourceRequirements) {
	containerResources(s.at("limits"), r.Limits)
	containerResources(s.at("requests"), r.Requests)
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		request := r.Requests[name]
		limit, limited := r.Limits[name]
		exact := isExtended(name) || isHugePages(name)
		switch {
		case !limited:
			s.at("limits").requireIf(exact, "Limit must be set for non overcommitable resources")
		case exact && request.Cmp(limit) != 0:
			s.at("requests").invalid(request.String(),
				fmt.Sprintf("must be equal to %s limit of %s", name, limit.String()))
		case request.Cmp(limit) > 0:
			s.at("requests").invalid(request.String(),
				fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String()))
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Limits)), maps.Keys(r.Requests))
	s.forbidIf(slices.ContainsFunc(names, isHugePages) && !slices.Contains(names, "cpu") &&
		!slices.Contains(names, "memory"),
		"HugePages require cpu or memory")
}

func probe(s site, p *corev1.Probe, readiness bool) {
	if p == nil {
		return
	}
	s.exactlyOne("handler type", p.Exec != nil, p.HTTPGet != nil, p.TCPSocket != nil, p.GRPC != nil)
	actions(s, p.Exec, p.HTTPGet, p.TCPSocket)
	if p.GRPC != nil {
		s.at("grpc", "port").port(p.GRPC.Port)
		if s.has(facts.GRPCContainerProbeTLS) {
			enumIfSet(s.at("grpc", "mode"), p.GRPC.Mode, "Plaintext", "TLS")
		}
	}
	atLeast(s.at("initialDelaySeconds"), &p.InitialDelaySeconds, 0)
	atLeast(s.at("timeoutSeconds"), &p.TimeoutSeconds, 0)
	atLeast(s.at("periodSeconds"), &p.PeriodSeconds, 0)
	atLeast(s.at("successThreshold"), &p.SuccessThreshold, 0)
	atLeast(s.at("failureThreshold"), &p.FailureThreshold, 0)
	atLeast(s.at("terminationGracePeriodSeconds"), p.TerminationGracePeriodSeconds, 1)
	s.at("terminationGracePeriodSeconds").forbidIf(readiness && p.TerminationGracePeriodSeconds != nil,
		"must not be set for readinessProbes")
	s.at("successThreshold").invalidIf(!readiness && p.SuccessThreshold != 1, p.SuccessThreshold, "must be 1")
}

func hook(s site, h *corev1.LifecycleHandler, grace int64) {
	if h == nil {
		return
	}
	s.exactlyOne("handler type", h.Exec != nil, h.HTTPGet != nil, h.TCPSocket != nil, h.Sleep != nil)
	actions(s, h.Exec, h.HTTPGet, h.TCPSocket)
	if h.Sleep != nil {
		low := int64(0)
		if !s.has(facts.PodLifecycleSleepActionAllowZero) {
			low = 1
		}
		s.at("sleep").invalidIf(h.Sleep.Seconds < low || h.Sleep.Seconds > grace, h.Sleep.Seconds,
			fmt.Sprintf("must be at least %d and no more than terminationGracePeriodSeconds (%d)", low, grace))
	}
}

func actions(s site, exec *corev1.ExecAction, get *corev1.HTTPGetAction, tcp *corev1.TCPSocketAction) {
	if exec != nil {
		s.at("exec", "command").requireIf(len(exec.Command) == 0, "")
	}
	if get != nil {
		s.at("httpGet", "port").portOrName(get.Port)
		enum(s.at("httpGet", "scheme"), get.Scheme, "HTTP", "HTTPS")
		if s.has(facts.H2CContainerProbe) {
			enumIfSet(s.at("httpGet", "protocol"), get.Protocol, "HTTP1", "HTTP2")
			isHTTP2 := ptr.Deref(get.Protocol, "") == "HTTP2"
			s.at("httpGet", "protocol").forbidIf(isHTTP2 && (get.Scheme != "HTTP" || get.Host != ""),
				"HTTP2 needs the scheme HTTP, and no host")
		}
		for _, header := range get.HTTPHeaders {
			s.at("httpGet", "httpHeaders").is(header.Name, validation.IsHTTPHeaderName)
		}
	}
	if tcp != nil {
		s.at("tcpSocket", "port").portOrName(tcp.Port)
	}
}
