// Package images finds the container images that rendered objects name. Call
// [Of], and [Split] to tell a repository from its version.
package images

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	distribution "github.com/distribution/reference"

	"flate/internal/manifest"
)

// Of returns the images that an object would make the cluster pull, sorted and
// without repeats.
//
// It knows the containers and image volumes of a pod, at any depth, so the pod
// templates in custom resources count. Elsewhere in a custom resource it takes a
// field named image, imageName or somethingImage that reads as a reference.
// Flux's own objects name none: what their values mention counts once rendered.
func Of(o *manifest.Object) []string {
	if o.Defines != nil || o.ID.Is(manifest.ConfigMap) || o.ID.Is(manifest.Secret) || o.ID.IsFlux() ||
		!strings.Contains(o.JSON(), "mage") {
		return nil
	}
	f := finder{found: map[string]bool{}, custom: isCustom(o.ID.Group)}
	for key, value := range o.Copy() {
		if key != "metadata" && key != "status" {
			f.visit(key, value)
		}
	}
	return slices.Sorted(maps.Keys(f.found))
}

func isCustom(group string) bool {
	return strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
}

type finder struct {
	found  map[string]bool
	custom bool
}

// visit accepts any type at any path.
func (f finder) visit(key string, value any) {
	switch value := value.(type) {
	case string:
		if f.custom && namesImage(key) && strings.ContainsAny(value, "/:") {
			f.add(value)
		}
	case []any:
		for _, item := range value {
			if key == "containers" || key == "initContainers" || key == "ephemeralContainers" {
				f.add(manifest.Field[string](item, "image"))
			}
			f.visit("", item)
		}
	case map[string]any:
		if namesImage(key) {
			f.add(spelledOut(value))
		}
		if key != "labels" && key != "annotations" {
			for inner, item := range value {
				f.visit(inner, item)
			}
		}
	}
}

func namesImage(key string) bool {
	return key == "image" || key == "imageName" || strings.HasSuffix(key, "Image")
}

// spelledOut returns the reference of an image volume, or of a repository and a tag given apart.
func spelledOut(image map[string]any) string {
	repository, tag := manifest.Field[string](image, "repository"), manifest.Field[string](image, "tag")
	if repository == "" || tag == "" {
		return manifest.Field[string](image, "reference")
	}
	if registry := manifest.Field[string](image, "registry"); registry != "" {
		repository = registry + "/" + repository
	}
	return repository + ":" + tag
}

// reference leaves out URLs, patterns and the templates of policy engines.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\w[\w.-]*(:\d+)?(/[\w.-]+)*(:\w[\w.-]*)?(@\w+:[0-9a-fA-F]+)?$`)
})

func (f finder) add(image string) {
	if reference().MatchString(image) {
		f.found[image] = true
	}
}

// A Name is an image as a registry is asked for it.
type Name struct {
	// Repository starts with the host.
	Repository string
	// Version is the digest if there is one, or else the tag.
	Version string
}

// Parse reads the name of an image as the kubelet does.
func Parse(image string) (Name, error) {
	named, err := distribution.ParseDockerRef(image)
	if err != nil {
		return Name{}, err
	}
	return Name{named.Name(), named.String()[len(named.Name())+1:]}, nil
}

// Split returns the repository of an image and what follows it: the tag, the
// digest, or both as "tag@digest". The version is empty if there is neither.
func Split(image string) (repository, version string) {
	repository, digest, pinned := strings.Cut(image, "@")
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		return repository[:colon], image[colon+1:]
	}
	if pinned {
		return repository, digest
	}
	return repository, ""
}
