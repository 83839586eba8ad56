package native

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func unixID(s site, id *int64) { between(s, id, 0, math.MaxInt32) }

func podSecurity(s site, spec *corev1.PodSpec) {
	hostNamespaces(s, spec)
	operatingSystem(s, spec)
	hostProcess(s, spec)
	s, c := s.at("securityContext"), spec.SecurityContext
	unixID(s.at("fsGroup"), c.FSGroup)
	unixID(s.at("runAsUser"), c.RunAsUser)
	unixID(s.at("runAsGroup"), c.RunAsGroup)
	for i := range c.SupplementalGroups {
		unixID(s.at("supplementalGroups").index(i), &c.SupplementalGroups[i])
	}
	enumIfSet(s.at("fsGroupChangePolicy"), c.FSGroupChangePolicy, "Always", "OnRootMismatch")
	if s.has(facts.SupplementalGroupsPolicy) {
		enumIfSet(s.at("supplementalGroupsPolicy"), c.SupplementalGroupsPolicy, "Merge", "Strict")
	}
	if s.has(facts.SELinuxChangePolicy) {
		enumIfSet(s.at("seLinuxChangePolicy"), c.SELinuxChangePolicy, "MountOption", "Recursive")
		mounts := ptr.Deref(c.SELinuxChangePolicy, "") == "MountOption"
		s.at("seLinuxChangePolicy").forbidIf(mounts && !s.has(facts.SELinuxMount),
			"MountOption needs the feature gate SELinuxMount")
	}
	sysctls(s.at("sysctls"), spec)
	profiles(s, c.SeccompProfile, c.AppArmorProfile)
	windowsOptions(s.at("windowsOptions"), c.WindowsOptions)
}

func hostNamespaces(s site, spec *corev1.PodSpec) {
	s.at("shareProcessNamespace").invalidIf(spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false), true,
		"ShareProcessNamespace and HostPID cannot both be enabled")
	if !s.has(facts.UserNamespacesSupport) || ptr.Deref(spec.HostUsers, true) {
		return
	}
	const detail = "when `hostUsers` is false"
	s.at("hostNetwork").forbidIf(spec.HostNetwork && !s.has(facts.UserNamespacesHostNetworkSupport), detail)
	s.at("hostPID").forbidIf(spec.HostPID, detail)
	s.at("hostIPC").forbidIf(spec.HostIPC, detail)
	for s, c := range s.containers(spec) {
		s.at("volumeDevices").forbidIf(len(c.VolumeDevices) > 0 && s.has(facts.NoDevicesInUserNamespaces), detail)
	}
}

var (
	sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)
	ipcSysctl  = regexp.MustCompile(`^(kernel[./](sem|shm(all|max|mni|_rmid_forced)?|msg(max|mnb|mni)?)$|fs[./]mqueue[./])`)
	netSysctl  = regexp.MustCompile(`^net[./]`)
)

func sysctls(s site, spec *corev1.PodSpec) {
	names := distinct{}
	for i, sysctl := range spec.SecurityContext.Sysctls {
		s, name := s.index(i).at("name"), sysctl.Name
		s.invalidIf(!sysctlName.MatchString(name) || len(name) > 253, name, "must match regex "+sysctlName.String())
		s.invalidIf(spec.HostNetwork && netSysctl.MatchString(name), name,
			"may not be specified when 'hostNetwork' is true")
		s.invalidIf(spec.HostIPC && ipcSysctl.MatchString(name), name, "may not be specified when 'hostIPC' is true")
		names.add(s, name)
	}
}

func containerSecurity(s site, c *corev1.SecurityContext, pod *corev1.PodSpec) {
	if c == nil {
		return
	}
	unixID(s.at("runAsUser"), c.RunAsUser)
	unixID(s.at("runAsGroup"), c.RunAsGroup)
	if s.has(facts.ProcMountType) {
		enumIfSet(s.at("procMount"), c.ProcMount, "Default", "Unmasked")
		unmasked := ptr.Deref(c.ProcMount, "") == "Unmasked"
		s.at("procMount").invalidIf(unmasked && ptr.Deref(pod.HostUsers, true), "Unmasked",
			"`hostUsers` must be false to use `Unmasked`")
	}
	if !ptr.Deref(c.AllowPrivilegeEscalation, true) {
		s.invalidIf(ptr.Deref(c.Privileged, false), "privileged",
			"cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		s.invalidIf(c.Capabilities != nil && slices.Contains(c.Capabilities.Add, "CAP_SYS_ADMIN"), "CAP_SYS_ADMIN",
			"cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
	}
	profiles(s, c.SeccompProfile, c.AppArmorProfile)
	windowsOptions(s.at("windowsOptions"), c.WindowsOptions)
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
		s.at("appArmorProfile", "localhostProfile").ifSet(appArmor.LocalhostProfile, unpadded)
	}
}

// profileAnnotations checks the annotations that named profiles before there were fields.
func profileAnnotations(s site, annotations map[string]string, spec *corev1.PodSpec) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		s, value := s.key(key), annotations[key]
		local, isLocal := strings.CutPrefix(value, "localhost/")
		common := isLocal || value == "runtime/default" || value == "unconfined"
		if name, ok := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix); ok {
			s.invalidIf(!hasContainer(spec, name), name, "container not found")
			s.invalidIf(!common && value != "", value, "invalid AppArmor profile name")
		}
		if key == corev1.SeccompPodAnnotationKey || strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix) {
			s.invalidIf(!common && value != "docker/default", value, "must be a valid seccomp profile")
			if isLocal {
				s.is(local, descendingPath)
			}
		}
	}
}

// profilesAgree checks that a profile which is both annotation and field is the same in both.
func profilesAgree(s site, annotations map[string]string, spec *corev1.PodSpec) {
	agree := func(s site, what, key, kind string, local *string) {
		want := map[string]string{
			"RuntimeDefault": "runtime/default", "Unconfined": "unconfined",
			"Localhost": "localhost/" + ptr.Deref(local, ""),
		}[kind]
		value, annotated := annotations[key]
		if value == "docker/default" {
			value = "runtime/default"
		}
		s.at("type").forbidIf(annotated && want != "" && value != want, what+" type in annotation and field must match")
	}
	seccomp := func(s site, key string, profile *corev1.SeccompProfile) {
		if profile != nil {
			agree(s.at("securityContext", "seccompProfile"), "seccomp", key, string(profile.Type),
				profile.LocalhostProfile)
		}
	}
	seccomp(s, corev1.SeccompPodAnnotationKey, spec.SecurityContext.SeccompProfile)
	for s, c := range s.containers(spec) {
		own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
		seccomp(s, corev1.SeccompContainerAnnotationKeyPrefix+c.Name, own.SeccompProfile)
		profile := own.AppArmorProfile
		if profile == nil && !s.inPod {
			profile = spec.SecurityContext.AppArmorProfile
		}
		if profile != nil {
			agree(s.at("securityContext", "appArmorProfile"), "apparmor",
				corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix+c.Name, string(profile.Type),
				profile.LocalhostProfile)
		}
	}
}

// operatingSystem refuses the settings of the system that a pod does not run on.
func operatingSystem(s site, spec *corev1.PodSpec) {
	if spec.OS == nil {
		return
	}
	mustEnum(s.at("os", "name"), spec.OS.Name, "linux", "windows")
	detail := "cannot be set for a " + string(spec.OS.Name) + " pod"
	securityContext := func(s site, context any) {
		for _, name := range setFields(context) {
			foreign := name == "windowsOptions"
			if spec.OS.Name == "windows" {
				foreign = !foreign && name != "runAsNonRoot"
			}
			s.at("securityContext", name).forbidIf(foreign, detail)
		}
	}
	securityContext(s, spec.SecurityContext)
	for s, c := range s.containers(spec) {
		if c.SecurityContext != nil {
			securityContext(s, c.SecurityContext)
		}
	}
	if spec.OS.Name == "windows" {
		s.at("hostUsers").forbidIf(spec.HostUsers != nil && s.has(facts.UserNamespacesSupport), detail)
		s.at("hostPID").forbidIf(spec.HostPID, detail)
		s.at("hostIPC").forbidIf(spec.HostIPC, detail)
		s.at("shareProcessNamespace").forbidIf(spec.ShareProcessNamespace != nil, detail)
		s.at("resources").forbidIf(spec.Resources != nil && s.has(facts.PodLevelResources), detail)
	}
}

func windowsOptions(s site, options *corev1.WindowsSecurityContextOptions) {
	if options == nil {
		return
	}
	s.at("gmsaCredentialSpecName").ifSet(options.GMSACredentialSpecName, dnsSubdomain)
	if spec := options.GMSACredentialSpec; spec != nil {
		s.at("gmsaCredentialSpec").must(*spec, maxLength(64<<10))
	}
	s.at("runAsUserName").ifSet(options.RunAsUserName, windowsUser)
}

var windowsDomain = regexp.MustCompile(`^[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}$|` +
	`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(\.[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)*$`)

func windowsUser(name string) []string {
	domain, user, qualified := strings.Cut(name, `\`)
	if !qualified {
		user = name
	}
	control := strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f })
	badUser := strings.Trim(user, ". ") == "" || len(user) > 104 || strings.ContainsAny(user, `"/\:;|=,+*?<>@[]`)
	if control || badUser || qualified && (len(domain) >= 256 || !windowsDomain.MatchString(domain)) {
		return []string{`must be a user name or DOMAIN\user`}
	}
	return nil
}

func hostProcess(s site, spec *corev1.PodSpec) {
	setting := func(options *corev1.WindowsSecurityContextOptions) *bool {
		return ptr.Deref(options, corev1.WindowsSecurityContextOptions{}).HostProcess
	}
	ofPod, onHost, all := setting(spec.SecurityContext.WindowsOptions), 0, 0
	for s, c := range s.containers(spec) {
		own := setting(ptr.Deref(c.SecurityContext, corev1.SecurityContext{}).WindowsOptions)
		s.at("securityContext", "windowsOptions", "hostProcess").forbidIf(own != nil && ofPod != nil && *own != *ofPod,
			"must be identical to the pod's if both are specified")
		all++
		if ptr.Deref(own, ptr.Deref(ofPod, false)) {
			onHost++
		}
	}
	s.forbidIf(onHost > 0 && onHost < all,
		"If pod contains any hostProcess containers then all containers must be HostProcess containers")
	s.at("hostNetwork").invalidIf(onHost > 0 && !spec.HostNetwork, false,
		"hostNetwork must be true if pod contains any hostProcess containers")
}
