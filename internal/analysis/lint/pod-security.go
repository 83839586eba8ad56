package lint

import (
	"flate/internal/apiserver/native"
)

// podSecurity finds the workloads whose pods the level of their namespace would refuse.
func podSecurity(c *Cluster) {
	for _, o := range c.workloads() {
		namespace := c.namespaceOf(o)
		if namespace == nil || !native.EnforcesPodSecurity(labelsOf(namespace)) {
			continue
		}
		pod, at := native.PodOf(native.Decode(o.Copy()))
		if pod == nil || at == "" {
			continue // a bare Pod has met the level in admission
		}
		violation := native.PodSecurity(labelsOf(namespace), pod, native.Server{Minor: c.Facts.KubeMinor()})
		if violation != "" {
			c.warn(o, at+".spec", "it is accepted, but its pods are not: each "+violation,
				"harden the pod, or lower the label pod-security.kubernetes.io/enforce of namespace "+o.ID.Namespace)
		}
	}
}
