package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// stuckRollout finds the Deployments that keep their old pod until a new one is ready, which needs the old one's volume.
func stuckRollout(c *Cluster) {
	for _, o := range c.workloads() {
		if !o.ID.Is(manifest.Deployment) {
			continue
		}
		for _, name := range claimNames(o) {
			volume := c.world(o).get(manifest.Claim.Named(o.ID.Namespace, name.Text()))
			if volume == nil || !keepsOldPods(o.Object) {
				continue
			}
			modes := texts(volume.find("spec.accessModes"))
			when := "so a rollout never ends"
			if slices.Equal(modes, []string{"ReadWriteOnce"}) && !isPinned(*o.pod()) && c.world(o).isAttached(volume) {
				when = "so a rollout never ends if that is put on another node"
			} else if !slices.Equal(modes, []string{"ReadWriteOncePod"}) {
				continue
			}
			message := fmt.Sprintf("its old pod holds the %s claim %s until the new one is ready, %s", modes[0],
				name.Text(), when)
			c.warn(o, name.Field, message, "set strategy: {type: Recreate}, or rollingUpdate.maxUnavailable: 1")
			break
		}
	}
}

var claimNames = ofPod(func(pod reference.Pod) []reference.Value {
	return pod.Spec.Find("volumes.persistentVolumeClaim.claimName")
})

var keepsOldPods = manifest.Derive(func(o *manifest.Object) bool {
	var typed struct {
		Spec struct {
			Replicas *int                      `json:"replicas"`
			Strategy appsv1.DeploymentStrategy `json:"strategy"`
		} `json:"spec"`
	}
	if o.Decode(&typed) != nil || typed.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return false
	}
	replicas := ptr.Deref(typed.Spec.Replicas, 1)
	update := ptr.Deref(typed.Spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
	scaled := func(given *intstr.IntOrString, roundUp bool) int {
		// Admission has read it.
		n, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(given, new(intstr.FromString("25%"))), replicas, roundUp)
		return n
	}
	return replicas > 0 && scaled(update.MaxUnavailable, false) == 0 && scaled(update.MaxSurge, true) > 0
})

// isPinned reports whether all pods of a template may be meant for one node.
func isPinned(pod reference.Pod) bool {
	nodes := strings.Join(texts(append(pod.Spec.Find("nodeSelector"), pod.Spec.Find("affinity.nodeAffinity")...)), "")
	return strings.Contains(nodes, "kubernetes.io/hostname") ||
		len(pod.Spec.Find("nodeName"))+len(pod.Spec.Find("affinity.podAffinity")) > 0
}

// unattachedWords occur in the names of the classes and drivers whose volumes stay on one node, or are never
// attached to one.
var unattachedWords = []string{
	"local", "hostpath", "host-path", "no-provisioner", "lvm", "zfs", "nfs", "smb", "cephfs", "efs", "azurefile", "file.csi",
}

// isAttached reports whether the volume of a claim may be a disk, which is attached to one node at a time and can move.
func (w *world) isAttached(claim *object) bool {
	class := manifest.Field[string](claim.Content(), "spec", "storageClassName")
	described := class
	if name := manifest.Field[string](claim.Content(), "spec", "volumeName"); name != "" {
		if volume := w.get(manifest.ID{Kind: "PersistentVolume", Name: name}); volume != nil {
			described += volume.JSON()
		}
	}
	for _, other := range w.byKind["StorageClass"] {
		isDefault := other.Annotations()["storageclass.kubernetes.io/is-default-class"] == "true"
		if other.ID.Name == class || class == "" && isDefault {
			described += manifest.Field[string](other.Content(), "provisioner")
		}
	}
	described = strings.ToLower(described)
	return !unknown(class) && !slices.ContainsFunc(unattachedWords, func(word string) bool {
		return strings.Contains(described, word)
	})
}
