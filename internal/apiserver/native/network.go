package native

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"flate/internal/facts"
)

func hostName(host string) []string {
	if strings.Contains(host, "*") {
		return validation.IsWildcardDNS1123Subdomain(host)
	}
	return dnsSubdomain(host)
}

func (s site) serviceName() format {
	if s.has(facts.RelaxedServiceNameValidation) {
		return dnsLabel
	}
	return validation.IsDNS1035Label
}

// ingressClassAnnotation is the older way to name the class of an Ingress.
const ingressClassAnnotation = "kubernetes.io/ingress.class"

func ingress(s site, in *networkingv1.Ingress) {
	spec := &in.Spec
	class, annotated := in.Annotations[ingressClassAnnotation]
	if annotated && !s.updating && spec.IngressClassName != nil && class != *spec.IngressClassName {
		s.at("metadata", "annotations").key(ingressClassAnnotation).
			invalid(class, "must match `ingressClassName` when both are specified")
	}
	s = s.at("spec")
	s.requireIf(len(spec.Rules) == 0 && spec.DefaultBackend == nil, "either `defaultBackend` or `rules` must be specified")
	s.at("ingressClassName").ifSet(spec.IngressClassName, dnsSubdomain)
	if spec.DefaultBackend != nil {
		backend(s.at("defaultBackend"), spec.DefaultBackend)
	}
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			s.at("tls").index(i).at("hosts").index(j).is(host, hostName)
		}
		s.at("tls").index(i).at("secretName").may(tls.SecretName, dnsSubdomain)
	}
	for i, rule := range spec.Rules {
		s := s.at("rules").index(i)
		s.at("host").may(rule.Host, hostName)
		s.at("host").invalidIf(netutils.ParseIPSloppy(rule.Host) != nil, rule.Host,
			"must be a DNS name, not an IP address")
		if rule.HTTP == nil {
			continue
		}
		s.at("http", "paths").requireIf(len(rule.HTTP.Paths) == 0, "")
		for j := range rule.HTTP.Paths {
			ingressPath(s.at("http", "paths").index(j), &rule.HTTP.Paths[j])
		}
	}
}

func ingressPath(s site, p *networkingv1.HTTPIngressPath) {
	kind := ptr.Deref(p.PathType, "")
	mustEnum(s.at("pathType"), kind, "Exact", "ImplementationSpecific", "Prefix")
	backend(s.at("backend"), &p.Backend)
	s = s.at("path")
	if kind != "Exact" && kind != "Prefix" {
		s.may(p.Path, absolutePath)
		return
	}
	s.is(p.Path, absolutePath)
	for _, part := range []string{"//", "/./", "/../", "%2f", "%2F"} {
		s.invalidIf(strings.Contains(p.Path, part), p.Path, "must not contain '"+part+"'")
	}
	s.invalidIf(strings.HasSuffix(p.Path, "/.") || strings.HasSuffix(p.Path, "/.."), p.Path,
		"cannot end with '/.' or '/..'")
}

func backend(s site, b *networkingv1.IngressBackend) {
	s.exactlyOne("resource or service backend", b.Resource != nil, b.Service != nil)
	if b.Resource != nil {
		objectReference(s.at("resource"), *b.Resource)
	}
	if svc := b.Service; svc != nil {
		s.at("service", "name").must(svc.Name, s.serviceName())
		s.at("service", "port").exactlyOne("port name or number", svc.Port.Name != "", svc.Port.Number != 0)
		s.at("service", "port", "name").may(svc.Port.Name, portName)
		if svc.Port.Number != 0 {
			s.at("service", "port", "number").port(svc.Port.Number)
		}
	}
}

func objectReference(s site, ref corev1.TypedLocalObjectReference) {
	s.at("apiGroup").ifSet(ref.APIGroup, dnsSubdomain)
	s.at("kind").must(ref.Kind, pathSegment)
	s.at("name").must(ref.Name, pathSegment)
}

func ingressClass(s site, c *networkingv1.IngressClass) {
	s = s.at("spec")
	s.add(validation.IsDomainPrefixedPath(s.at("controller").path, c.Spec.Controller)...)
	if p := c.Spec.Parameters; p != nil {
		s := s.at("parameters")
		objectReference(s, corev1.TypedLocalObjectReference{APIGroup: p.APIGroup, Kind: p.Kind, Name: p.Name})
		scope := ptr.Deref(p.Scope, "Cluster")
		enum(s.at("scope"), scope, "Cluster", "Namespace")
		s.at("namespace").requireIf(scope == "Namespace" && p.Namespace == nil, "`parameters.scope` is set to 'Namespace'")
		s.at("namespace").forbidIf(scope == "Cluster" && p.Namespace != nil, "`parameters.scope` is set to 'Cluster'")
		s.at("namespace").ifSet(p.Namespace, dnsLabel)
	}
}

func networkPolicy(s site, p *networkingv1.NetworkPolicy) {
	s = s.at("spec")
	s.at("podSelector").selector(&p.Spec.PodSelector)
	for i, rule := range p.Spec.Ingress {
		policyPorts(s.at("ingress").index(i).at("ports"), rule.Ports)
		peers(s.at("ingress").index(i).at("from"), rule.From)
	}
	for i, rule := range p.Spec.Egress {
		policyPorts(s.at("egress").index(i).at("ports"), rule.Ports)
		peers(s.at("egress").index(i).at("to"), rule.To)
	}
	s.at("policyTypes").invalidIf(len(p.Spec.PolicyTypes) > 2, p.Spec.PolicyTypes,
		"may not specify more than two policyTypes")
	for i, kind := range p.Spec.PolicyTypes {
		enum(s.at("policyTypes").index(i), kind, "Ingress", "Egress")
	}
}

func policyPorts(s site, ports []networkingv1.NetworkPolicyPort) {
	for i, p := range ports {
		s := s.index(i)
		enumIfSet(s.at("protocol"), p.Protocol, "SCTP", "TCP", "UDP")
		if p.Port != nil {
			s.at("port").portOrName(*p.Port)
		}
		switch {
		case p.EndPort == nil:
		case p.Port == nil || p.Port.Type == intstr.String:
			s.at("endPort").invalid(*p.EndPort, "may only be specified with a numeric `port`")
		default:
			between(s.at("endPort"), p.EndPort, p.Port.IntVal, 65535)
		}
	}
}

func peers(s site, list []networkingv1.NetworkPolicyPeer) {
	for i, peer := range list {
		s := s.index(i)
		s.at("podSelector").selector(peer.PodSelector)
		s.at("namespaceSelector").selector(peer.NamespaceSelector)
		s.exactlyOne("peer: selectors or an ipBlock", peer.PodSelector != nil || peer.NamespaceSelector != nil,
			peer.IPBlock != nil)
		if peer.IPBlock == nil {
			continue
		}
		block := s.at("ipBlock", "cidr").cidr(peer.IPBlock.CIDR)
		for j, text := range peer.IPBlock.Except {
			s := s.at("ipBlock", "except").index(j)
			if except := s.cidr(text); block != nil && except != nil {
				outer, _ := block.Mask.Size()
				inner, _ := except.Mask.Size()
				s.invalidIf(!block.Contains(except.IP) || inner <= outer, text, "must be a strict subset of `cidr`")
			}
		}
	}
}
