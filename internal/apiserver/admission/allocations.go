package admission

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
)

var serviceKind = manifest.GroupKind{Kind: "Service"}

// An allocation is a node port or a cluster IP that a Service asks for.
type allocation struct {
	field string
	// value is the int64 of a port, or the string of an address.
	value any
}

func allocationsOf(o *manifest.Object) (all []allocation) {
	if !o.ID.Is(serviceKind) || !strings.Contains(o.JSON(), `odePort":`) && !strings.Contains(o.JSON(), `"clusterIP":"`) {
		return nil
	}
	spec := o.Content()["spec"]
	if address := manifest.Field[string](spec, "clusterIP"); address != "" && address != "None" {
		all = append(all, allocation{"spec.clusterIP", address})
	}
	if kind := manifest.Field[string](spec, "type"); kind != "NodePort" && kind != "LoadBalancer" {
		return all
	}
	for i, port := range manifest.Field[[]any](spec, "ports") {
		all = append(all, allocation{fmt.Sprintf("spec.ports[%d].nodePort", i), manifest.Field[int64](port, "nodePort")})
	}
	all = append(all, allocation{"spec.healthCheckNodePort", manifest.Field[int64](spec, "healthCheckNodePort")})
	return slices.DeleteFunc(all, func(a allocation) bool { return a.value == int64(0) })
}

// allocate refuses the ports and addresses that a Service cannot get.
func (b *batch) allocate(s *subject) (found []diag.Diagnostic) {
	for _, wanted := range allocationsOf(s.Object) {
		prefix, what := fmt.Sprintf("%s: Invalid value: %#v: ", wanted.field, wanted.value), "IP"
		if port, isPort := wanted.value.(int64); isPort {
			what = "port"
			if port < 0 || port > 65535 {
				return invalid(wanted.field, prefix+"must be between 1 and 65535, inclusive", "")
			}
			if port < 30000 || port > 32767 {
				found = append(found, b.absent(diag.NodePortRange, wanted.field,
					prefix+"provided port is not in the valid range. The range of valid ports is 30000-32767",
					"only a server with another --service-node-port-range accepts it")...)
			}
		}
		holder := b.holder(s, func(o *manifest.Object) bool {
			return slices.ContainsFunc(allocationsOf(o), func(held allocation) bool { return held.value == wanted.value })
		})
		if holder != nil {
			taken := invalid(wanted.field, prefix+"provided "+what+" is already allocated", holder.ID.String()+" has it")
			found = append(found, downgradeUnknown(s, taken)...)
		}
	}
	return found
}

// defaultPriority refuses a second PriorityClass that is the global default.
func (b *batch) defaultPriority(s *subject) []diag.Diagnostic {
	if !s.ID.Is(priorityClassKind) || !isGlobalDefault(s.Object) {
		return nil
	}
	holder := b.holder(s, isGlobalDefault)
	if holder == nil {
		return nil
	}
	return refuse("globalDefault",
		fmt.Sprintf("PriorityClass %s is already marked as default. Only one default can exist", holder.ID.Name), "")
}

func isGlobalDefault(class *manifest.Object) bool {
	return manifest.Field[bool](class.Content(), "globalDefault")
}

// holder returns another object of the subject's kind that has what only one can have, or nil.
// It is in the cluster, or comes earlier in the batch.
func (b *batch) holder(s *subject, has func(*manifest.Object) bool) *manifest.Object {
	id := s.ID
	rival := func(o *manifest.Object) bool { return o.ID != id && o.ID.Is(id.GroupKind()) && has(o) }
	earlier := b.objects[:max(0, slices.IndexFunc(b.objects, func(o *manifest.Object) bool { return o.ID == id }))]
	candidates := slices.Concat(earlier, b.r.WithoutOwn().List(id.GroupKind(), rival))
	if first := slices.IndexFunc(candidates, rival); first >= 0 {
		return candidates[first]
	}
	return nil
}
