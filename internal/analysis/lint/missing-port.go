package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// missingPort finds the ports that a Service, a pod or a container is asked for and does not have.
func missingPort(c *Cluster) {
	for o, r := range c.references() {
		if len(r.Ports) == 0 || r.Selector != nil && isCatchAll(r.Selector) {
			continue
		}
		var targets []*object
		if r.Selector != nil {
			targets = c.selected(o, r)
		} else if target := c.world(o).target(r); target != nil {
			targets = []*object{target}
		}
		offered, known := portsOf(targets)
		for _, port := range r.Ports {
			// A container need not declare a port that is asked for by number.
			isDeclared := r.Target.Kind != podKind || !isNumber(manifest.ScalarText(port.Value))
			if known && isDeclared {
				c.checkPort(o, port, offered, targets[0].ID.String(), r.Row.Effect)
			}
		}
	}
	for _, o := range c.workloads() {
		for _, p := range namedProbes(o) {
			c.checkPort(o, p.port, p.offered, "container "+p.container, "the probe never succeeds")
		}
	}
}

// A namedProbe is one that asks for a port by name, with those that its container has.
type namedProbe struct {
	container string
	port      reference.Value
	offered   []string
}

var namedProbes = ofPod(func(pod reference.Pod) (probes []namedProbe) {
	for _, container := range pod.Spec.Find("initContainers|containers") {
		name := manifest.Field[string](container.Value, "name")
		for _, port := range container.Find("livenessProbe|readinessProbe|startupProbe.httpGet|tcpSocket.port") {
			if !isNumber(manifest.ScalarText(port.Value)) {
				probes = append(probes, namedProbe{name, port, texts(container.Find("ports.name"))})
			}
		}
	}
	return probes
})

// isCatchAll reports whether a selector asks for no value. It is then meant for whatever has the port,
// which a sidecar of a service mesh may well add.
func isCatchAll(selector labels.Selector) bool {
	requirements, _ := selector.Requirements()
	return !slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
		return r.Operator() == selection.Equals || r.Operator() == selection.In
	})
}

func isNumber(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

func texts(values []reference.Value) (found []string) {
	for _, v := range values {
		found = append(found, manifest.ScalarText(v.Value))
	}
	return found
}

// portsOf returns the names of the ports of some pods, or the names and numbers of those of Services.
func portsOf(targets []*object) (ports []string, known bool) {
	for _, o := range targets {
		own := ownPorts(o.shown())
		if len(own) == 0 && o.pod() == nil {
			return nil, false
		}
		ports = append(ports, own...)
	}
	return ports, len(targets) > 0
}

var ownPorts = manifest.Derive(func(o *manifest.Object) []string {
	if pod := podOf(o); pod != nil {
		return texts(pod.Spec.Find("initContainers|containers.ports.name"))
	}
	if manifest.Field[string](o.Content(), "spec", "type") == "ExternalName" {
		return nil
	}
	return texts(reference.Value{Value: o.Content()}.Find("spec.ports.name|port"))
})

func (c *Cluster) checkPort(o *object, port reference.Value, offered []string, holder, effect string) {
	name := manifest.ScalarText(port.Value)
	if name == "" || unknown(name) || slices.Contains(offered, name) || slices.ContainsFunc(offered, unknown) ||
		!c.isEditable(o, name) {
		return
	}
	alike := slices.DeleteFunc(slices.Clone(offered), func(other string) bool { return isNumber(other) != isNumber(name) })
	slices.Sort(alike)
	hint := ""
	if !isNumber(name) {
		hint = didYouMean(name, alike)
	}
	alike = slices.Compact(alike)
	if hint == "" && len(alike) > 0 {
		hint = "it has " + strings.Join(alike[:min(len(alike), 8)], ", ")
	}
	c.warnOnce(o, port.Field, fmt.Sprintf("it names the port %s, which %s does not have", name, holder),
		withEffect(hint, effect))
}
