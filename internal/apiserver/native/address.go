package native

import (
	"net"

	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"

	"flate/internal/facts"
)

// isStrict reports whether an address may have no leading zeros and, if it is a range, no bits set
// after its prefix. One that an update leaves in place is exempt.
func (s site) isStrict(address string) bool {
	if s.addresses != nil && !s.updating {
		s.addresses[address] = true // this is the object that is replaced
	}
	return s.has(facts.StrictIPCIDRValidation) && !s.addresses[address]
}

func (s site) ip(value string) net.IP {
	s.add(validation.IsValidIPForLegacyField(s.path, value, s.isStrict(value), nil)...)
	return netutils.ParseIPSloppy(value)
}

// newIP is [site.ip] for a field in which an update is not exempt.
func (s site) newIP(value string) {
	s.addresses = nil
	s.ip(value)
}

func (s site) routableIP(value string) {
	ip := s.ip(value)
	special := ip != nil && (ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast())
	s.invalidIf(special, value, "may not be an unspecified, loopback or link-local address")
}

func (s site) cidr(value string) *net.IPNet {
	s.add(validation.IsValidCIDRForLegacyField(s.path, value, s.isStrict(value), nil)...)
	_, block, _ := netutils.ParseCIDRSloppy(value) // nil for what has just been refused
	return block
}
