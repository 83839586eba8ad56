package native

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func service(s site, svc *corev1.Service) {
	serviceAnnotations(s.at("metadata", "annotations"), svc)
	s, spec := s.at("spec"), &svc.Spec
	headless := spec.ClusterIP == "None" ||
		spec.ClusterIP == "" && len(spec.ClusterIPs) > 0 && spec.ClusterIPs[0] == "None"
	balanced := spec.Type == "LoadBalancer"
	enum(s.at("type"), spec.Type, "ClusterIP", "ExternalName", "LoadBalancer", "NodePort")
	s.at("ports").requireIf(len(spec.Ports) == 0 && !headless && spec.Type != "ExternalName", "")
	servicePorts(s.at("ports"), spec)
	s.at("selector").labels(spec.Selector)
	s.at("clusterIP").invalidIf(headless && onNodes(spec), "None",
		"may not be set to 'None' for "+string(spec.Type)+" services")
	if spec.Type == "ExternalName" {
		s.at("externalName").must(strings.TrimSuffix(spec.ExternalName, "."), dnsSubdomain)
		const detail = "may not be set for ExternalName services"
		s.at("clusterIP").forbidIf(spec.ClusterIP != "" || len(spec.ClusterIPs) > 0, detail)
		s.at("ipFamilies").forbidIf(len(spec.IPFamilies) > 0, detail)
		s.at("ipFamilyPolicy").forbidIf(spec.IPFamilyPolicy != nil, detail)
	} else {
		clusterAddresses(s, spec)
	}
	enum(s.at("sessionAffinity"), spec.SessionAffinity, "ClientIP", "None")
	if spec.SessionAffinity == "ClientIP" {
		between(s.at("sessionAffinityConfig", "clientIP", "timeoutSeconds"),
			spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, 1, 86400)
	}
	for i, ip := range spec.ExternalIPs {
		s.at("externalIPs").index(i).routableIP(ip)
	}
	const onlyBalanced = "may only be used when `type` is 'LoadBalancer'"
	s.at("loadBalancerSourceRanges").forbidIf(!balanced && len(spec.LoadBalancerSourceRanges) > 0, onlyBalanced)
	for i, block := range spec.LoadBalancerSourceRanges {
		s.at("loadBalancerSourceRanges").index(i).cidr(strings.TrimSpace(block))
	}
	s.at("loadBalancerClass").forbidIf(!balanced && spec.LoadBalancerClass != nil, onlyBalanced)
	s.at("loadBalancerClass").ifSet(spec.LoadBalancerClass, qualifiedName)
	s.at("allocateLoadBalancerNodePorts").forbidIf(!balanced && spec.AllocateLoadBalancerNodePorts != nil, onlyBalanced)
	mayEnum(s.at("externalTrafficPolicy"), spec.ExternalTrafficPolicy, "Cluster", "Local")
	s.at("externalTrafficPolicy").invalidIf(spec.ExternalTrafficPolicy != "" && !external(spec),
		spec.ExternalTrafficPolicy,
		"may only be set for externally-accessible services")
	enumIfSet(s.at("internalTrafficPolicy"), spec.InternalTrafficPolicy, "Cluster", "Local")
	s.at("healthCheckNodePort").invalidIf(spec.HealthCheckNodePort != 0 && !checksHealth(spec), spec.HealthCheckNodePort,
		"may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	switch {
	case s.has(facts.PreferSameTrafficDistribution):
		enumIfSet(s.at("trafficDistribution"), spec.TrafficDistribution, "PreferClose", "PreferSameZone", "PreferSameNode")
	case s.has(facts.ServiceTrafficDistribution):
		enumIfSet(s.at("trafficDistribution"), spec.TrafficDistribution, "PreferClose")
	}
}

func serviceAnnotations(s site, svc *corev1.Service) {
	mode, hasMode := svc.Annotations[corev1.AnnotationTopologyMode]
	hints, hasHints := svc.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	s.key(corev1.AnnotationTopologyMode).invalidIf(hasMode && hasHints && mode != hints, mode,
		"must match annotations["+corev1.DeprecatedAnnotationTopologyAwareHints+"] when both are specified")

	ranges, annotated := svc.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]
	if !annotated || len(svc.Spec.LoadBalancerSourceRanges) > 0 {
		return
	}
	s = s.key(corev1.AnnotationLoadBalancerSourceRangesKey)
	s.forbidIf(svc.Spec.Type != "LoadBalancer", "may only be used when `type` is 'LoadBalancer'")
	if strings.TrimSpace(ranges) != "" {
		for block := range strings.SplitSeq(ranges, ",") {
			s.cidr(strings.TrimSpace(block))
		}
	}
}

func onNodes(spec *corev1.ServiceSpec) bool {
	return spec.Type == "LoadBalancer" || spec.Type == "NodePort"
}

func checksHealth(spec *corev1.ServiceSpec) bool {
	return spec.Type == "LoadBalancer" && spec.ExternalTrafficPolicy == "Local"
}

func external(spec *corev1.ServiceSpec) bool {
	return onNodes(spec) || spec.Type == "ClusterIP" && len(spec.ExternalIPs) > 0
}

func clusterAddresses(s site, spec *corev1.ServiceSpec) {
	if spec.ClusterIP != "None" && spec.ClusterIP != "" {
		s.at("clusterIP").ip(spec.ClusterIP)
	}
	if len(spec.ClusterIPs) > 0 {
		s.at("clusterIPs").invalidIf(spec.ClusterIPs[0] != spec.ClusterIP, spec.ClusterIPs,
			"first value must match `clusterIP`")
	}
	addressed := distinct{}
	for i, address := range spec.ClusterIPs {
		s := s.at("clusterIPs").index(i)
		if address == "None" {
			s.invalidIf(len(spec.ClusterIPs) > 1, address, "'None' must be the first and only value")
			continue
		}
		family := "IPv" + string(netutils.IPFamilyOf(s.ip(address)))
		addressed.add(s, family)
		if i < len(spec.IPFamilies) {
			s.invalidIf(family != string(spec.IPFamilies[i]), address, "must be of the family in `ipFamilies`")
		}
	}
	enumIfSet(s.at("ipFamilyPolicy"), spec.IPFamilyPolicy, "PreferDualStack", "RequireDualStack", "SingleStack")
	families := distinct{}
	for i, family := range spec.IPFamilies {
		enum(s.at("ipFamilies").index(i), family, "IPv4", "IPv6")
		families.add(s.at("ipFamilies").index(i), string(family))
	}
	s.at("ipFamilyPolicy").invalidIf(len(families) > 1 && ptr.Deref(spec.IPFamilyPolicy, "") == "SingleStack",
		"SingleStack",
		"must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified")
}

func servicePorts(s site, spec *corev1.ServiceSpec) {
	names, ports, nodePorts := distinct{}, distinct{}, distinct{}
	for i, port := range spec.Ports {
		s := s.index(i)
		s.at("name").requireIf(port.Name == "" && len(spec.Ports) > 1, "")
		if port.Name != "" {
			s.at("name").is(port.Name, dnsLabel)
			names.add(s.at("name"), port.Name)
		}
		s.at("port").port(port.Port)
		s.at("targetPort").portOrName(port.TargetPort)
		protocol(s.at("protocol"), port.Protocol)
		s.at("appProtocol").ifSet(port.AppProtocol, qualifiedName)
		ports.add(s, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
		if port.NodePort != 0 {
			s.at("nodePort").forbidIf(spec.Type == "ClusterIP", "may not be used when `type` is 'ClusterIP'")
			nodePorts.add(s.at("nodePort"), fmt.Sprintf("%d/%s", port.NodePort, port.Protocol))
		}
	}
}

func endpoints(s site, e *corev1.Endpoints) { //nolint:staticcheck // it is still served
	for i, subset := range e.Subsets {
		s := s.at("subsets").index(i)
		s.requireIf(len(subset.Addresses)+len(subset.NotReadyAddresses) == 0,
			"must specify `addresses` or `notReadyAddresses`")
		addresses := func(name string, list []corev1.EndpointAddress) {
			for j, address := range list {
				s := s.at(name).index(j)
				s.at("ip").routableIP(address.IP)
				s.at("hostname").may(address.Hostname, dnsLabel)
				s.at("nodeName").ifSet(address.NodeName, dnsSubdomain)
			}
		}
		addresses("addresses", subset.Addresses)
		addresses("notReadyAddresses", subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			s := s.at("ports").index(j)
			s.at("name").requireIf(port.Name == "" && len(subset.Ports) > 1, "")
			s.at("name").may(port.Name, dnsLabel)
			s.at("port").port(port.Port)
			protocol(s.at("protocol"), port.Protocol)
			s.at("appProtocol").ifSet(port.AppProtocol, qualifiedName)
		}
	}
}

func endpointSlice(s site, e *discoveryv1.EndpointSlice) {
	mustEnum(s.at("addressType"), e.AddressType, "FQDN", "IPv4", "IPv6")
	for i, endpoint := range e.Endpoints {
		s := s.at("endpoints").index(i)
		s.at("addresses").requireIf(len(endpoint.Addresses) == 0, "must contain at least 1 address")
		for j, address := range endpoint.Addresses {
			s := s.at("addresses").index(j)
			if e.AddressType == "FQDN" {
				s.add(validation.IsFullyQualifiedDomainName(s.path, address)...)
				continue
			}
			s.routableIP(address)
			s.invalidIf(strings.Contains(address, ":") != (e.AddressType == "IPv6"), address,
				"must be an "+string(e.AddressType)+" address")
		}
		if endpoint.Hints != nil {
			endpointHints(s.at("hints"), endpoint.Hints)
		}
		s.at("hostname").ifSet(endpoint.Hostname, dnsLabel)
		s.at("nodeName").ifSet(endpoint.NodeName, dnsSubdomain)
	}
	names := distinct{}
	for i, port := range e.Ports {
		s := s.at("ports").index(i)
		s.at("name").may(ptr.Deref(port.Name, ""), dnsLabel)
		names.add(s.at("name"), ptr.Deref(port.Name, ""))
		protocol(s.at("protocol"), ptr.Deref(port.Protocol, "TCP"))
		s.at("appProtocol").ifSet(port.AppProtocol, qualifiedName)
	}
}

func endpointHints(s site, hints *discoveryv1.EndpointHints) {
	zones, nodes := distinct{}, distinct{}
	for i, zone := range hints.ForZones {
		s.at("forZones").index(i).at("name").is(zone.Name, labelValue)
		zones.add(s.at("forZones").index(i).at("name"), zone.Name)
	}
	if !s.has(facts.PreferSameTrafficDistribution) {
		return
	}
	for i, node := range hints.ForNodes {
		s.at("forNodes").index(i).at("name").is(node.Name, dnsSubdomain)
		nodes.add(s.at("forNodes").index(i).at("name"), node.Name)
	}
}

func serviceCIDR(s site, c *networkingv1.ServiceCIDR) {
	s = s.at("spec", "cidrs")
	s.requireIf(len(c.Spec.CIDRs) == 0, "at least one CIDR required")
	families := distinct{}
	for i, block := range c.Spec.CIDRs {
		s.add(validation.IsValidCIDR(s.index(i).path, block)...)
		families.add(s.index(i), string(netutils.IPFamilyOfCIDRString(block)))
	}
}
