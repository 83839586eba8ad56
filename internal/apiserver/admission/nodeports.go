package admission

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
)

var serviceKind = manifest.GroupKind{Kind: "Service"}

// nodePortsOf returns the node port that each port of a Service asks for, or zero.
func nodePortsOf(o *manifest.Object) []int64 {
	if !o.ID.Is(serviceKind) || !strings.Contains(o.JSON(), `"nodePort":`) {
		return nil
	}
	if kind := manifest.Field[string](o.Content(), "spec", "type"); kind != "NodePort" && kind != "LoadBalancer" {
		return nil
	}
	var ports []int64
	for _, port := range manifest.Field[[]any](o.Content(), "spec", "ports") {
		ports = append(ports, manifest.Field[int64](port, "nodePort"))
	}
	return ports
}

// nodePorts refuses what passes a dry run and fails when it is stored.
func (b *batch) nodePorts(s *subject) (found []diag.Diagnostic) {
	for i, port := range nodePortsOf(s.Object) {
		field := fmt.Sprintf("spec.ports[%d].nodePort", i)
		prefix := fmt.Sprintf("%s: Invalid value: %d: ", field, port)
		switch {
		case port == 0:
			continue
		case port < 0 || port > 65535:
			return invalid(field, prefix+"must be between 1 and 65535, inclusive", "")
		case port < 30000 || port > 32767:
			found = append(found, b.absent(diag.NodePortRange, field, prefix+"provided port is not in the valid range. The range of valid ports is 30000-32767",
				"only a server with another --service-node-port-range accepts it")...)
		}
		id := s.ID
		rival := func(o *manifest.Object) bool { return o.ID != id && slices.Contains(nodePortsOf(o), port) }
		holders := slices.Concat(b.objects[:slices.Index(b.objects, s.Object)], b.r.WithoutOwn().List(serviceKind, rival))
		if first := slices.IndexFunc(holders, rival); first >= 0 {
			found = append(found, invalid(field, prefix+"provided port is already allocated", holders[first].ID.String()+" has it")...)
		}
	}
	return found
}
