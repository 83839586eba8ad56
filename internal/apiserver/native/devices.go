package native

import (
	"bytes"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The CEL expressions that select devices are not compiled.

func deviceClass(s site, c *resourcev1.DeviceClass) {
	s = s.at("spec")
	deviceSelectors(s.at("selectors"), c.Spec.Selectors)
	for i, config := range c.Spec.Config {
		deviceConfig(s.at("config").index(i), config.DeviceConfiguration)
	}
}

func deviceSelectors(s site, selectors []resourcev1.DeviceSelector) {
	for i, selector := range selectors {
		s.index(i).at("cel", "expression").requireIf(selector.CEL == nil || selector.CEL.Expression == "", "")
	}
}

func deviceConfig(s site, config resourcev1.DeviceConfiguration) {
	s = s.at("opaque")
	if config.Opaque == nil {
		s.required("")
		return
	}
	s.at("driver").must(config.Opaque.Driver, csiDriverName)
	s.at("parameters").requireIf(!bytes.HasPrefix(config.Opaque.Parameters.Raw, []byte("{")), "must be a JSON object")
}

func resourceClaim(s site, c *resourcev1.ResourceClaim) {
	deviceClaim(s.at("spec", "devices"), &c.Spec.Devices)
}

func resourceClaimTemplate(s site, t *resourcev1.ResourceClaimTemplate) {
	claimTemplateMetadata(s.at("spec", "metadata"), &t.Spec.ObjectMeta)
	deviceClaim(s.at("spec", "spec", "devices"), &t.Spec.Spec.Devices)
}

func deviceClaim(s site, claim *resourcev1.DeviceClaim) {
	names := distinct{}
	for i, request := range claim.Requests {
		s := s.at("requests").index(i)
		s.at("name").must(request.Name, dnsLabel)
		names.add(s.at("name"), request.Name)
		s.exactlyOne("`exactly` or `firstAvailable`", request.Exactly != nil, len(request.FirstAvailable) > 0)
		if r := request.Exactly; r != nil {
			deviceRequest(s.at("exactly"), r.DeviceClassName, r.Selectors, r.AllocationMode, r.Count)
		}
		for j, r := range request.FirstAvailable {
			s := s.at("firstAvailable").index(j)
			s.at("name").must(r.Name, dnsLabel)
			names.add(s.at("name"), request.Name+"/"+r.Name)
			deviceRequest(s, r.DeviceClassName, r.Selectors, r.AllocationMode, r.Count)
		}
	}
	requests := func(s site, list []string) {
		seen := distinct{}
		for i, name := range list {
			s.at("requests").index(i).invalidIf(!names[name], name, "must be the name of a request in the claim")
			seen.add(s.at("requests").index(i), name)
		}
	}
	for i, constraint := range claim.Constraints {
		s := s.at("constraints").index(i)
		requests(s, constraint.Requests)
		s.at("matchAttribute").requireIf(constraint.MatchAttribute == nil && constraint.DistinctAttribute == nil, "")
		s.at("matchAttribute").ifSet((*string)(constraint.MatchAttribute), attributeName)
	}
	for i, config := range claim.Config {
		requests(s.at("config").index(i), config.Requests)
		deviceConfig(s.at("config").index(i), config.DeviceConfiguration)
	}
}

func deviceRequest(
	s site, class string, selectors []resourcev1.DeviceSelector, mode resourcev1.DeviceAllocationMode, count int64,
) {
	s.at("deviceClassName").must(class, dnsSubdomain)
	deviceSelectors(s.at("selectors"), selectors)
	mayEnum(s.at("allocationMode"), mode, "All", "ExactCount")
	atLeast(s.at("count"), &count, 0)
	s.at("count").forbidIf(mode == "All" && count != 0, "must not be specified when allocationMode is 'All'")
}

func attributeName(name string) []string {
	if strings.Count(name, "/") > 1 {
		return nil // the server does not look at such a name
	}
	domain, id, _ := strings.Cut(name, "/")
	return slices.Concat(csiDriverName(domain), maxLength(32)(id), validation.IsCIdentifier(id))
}
