package lint

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
)

// keysOf returns those of a ConfigMap or Secret, or nil if it may have any.
func keysOf(data *object) []string {
	// A controller fills a Secret for a service account, and a program one that it is given empty.
	if placeholder.HoldsAnyKey(data.Object) ||
		manifest.Field[string](data.Content(), "type") == string(corev1.SecretTypeServiceAccountToken) {
		return nil
	}
	var keys []string
	for _, field := range []string{"data", "stringData", "binaryData"} {
		keys = slices.AppendSeq(keys, maps.Keys(manifest.Field[map[string]any](data.shown().Content(), field)))
	}
	if slices.ContainsFunc(keys, unknown) {
		return nil
	}
	return keys
}

func (c *Cluster) checkKey(o *object, key reference.Value, data *object, effect string) {
	keys, name := keysOf(data), key.Text()
	if len(keys) > 0 && name != "" && !unknown(name) && !slices.Contains(keys, name) {
		message := fmt.Sprintf("it needs the key %q, which %s does not have", name, data.ID)
		c.warnOnce(o, key.Field, message, withEffect(didYouMean(name, keys), effect))
	}
}

// A fileMount is that of one file of a ConfigMap or Secret.
type fileMount struct{ subPath, source reference.Value }

var fileMounts = ofPod(func(pod reference.Pod) (mounts []fileMount) {
	for _, subPath := range pod.Spec.Find("initContainers|containers.volumeMounts.subPath") {
		for _, source := range pod.Spec.Find("volumes.configMap|secret") {
			if manifest.Field[string](source.Holder, "name") == manifest.Field[string](subPath.Holder, "name") {
				mounts = append(mounts, fileMount{subPath, source})
			}
		}
	}
	return mounts
})

// checkSubPath warns if the file of a mount is not there.
func (c *Cluster) checkSubPath(o *object, subPath, source reference.Value) {
	const effect = "the container gets an empty directory in place of the file"
	name := cmp.Or(manifest.Field[string](source.Value, "name"), manifest.Field[string](source.Value, "secretName"))
	file := topOf(subPath.Text())
	isVolume := file == "." || file == "..data"
	if isVolume || unknown(file) || !c.isEditable(o, file) && !c.isEditable(o, name) {
		return
	}
	var paths []string
	for _, item := range source.Find("items.path") {
		paths = append(paths, topOf(item.Text()))
	}
	if paths != nil {
		if !slices.Contains(paths, file) && !slices.ContainsFunc(paths, unknown) {
			message := fmt.Sprintf("it mounts %q, which is no path among the items of volume %v", file, source.Holder["name"])
			c.warn(o, subPath.Field, message, withEffect(didYouMean(file, paths), effect))
		}
		return
	}
	kind := manifest.ConfigMap
	if source.Holder["secret"] != nil {
		kind = manifest.Secret
	}
	if data := c.world(o).get(kind.Named(o.ID.Namespace, name)); data != nil {
		subPath.Value = file
		c.checkKey(o, subPath, data, effect)
	}
}

// topOf returns the first element of a path.
func topOf(name string) string {
	top, _, _ := strings.Cut(path.Clean(name), "/")
	return top
}
