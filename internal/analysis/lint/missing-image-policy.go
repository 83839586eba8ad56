package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
)

var (
	imagePolicyKind = manifest.GroupKind{Group: "image.toolkit.fluxcd.io", Kind: "ImagePolicy"}
	policyMarker    = regexp.MustCompile(`^\s*[^\s#].*# *\{ *"\$imagepolicy" *: *"([^"]*)"`)
	markerFields    = []string{"tag", "name", "digest"}
)

// missingImagePolicy finds the markers for image automation that name no ImagePolicy of any cluster.
func missingImagePolicy(c *Cluster) {
	var policies []string
	for _, cluster := range c.linter.clusters {
		for _, o := range cluster.objects {
			if o.ID.Is(imagePolicyKind) {
				id := redact.ID(o.Object)
				policies = append(policies, id.Namespace+":"+id.Name)
			}
		}
	}
	if len(policies) == 0 || slices.ContainsFunc(policies, unknown) {
		return // the automation may run in a cluster of another repository
	}
	r := c.linter.repository()
	for _, file := range r.files {
		u := c.readers()[file]
		if u == nil || !strings.Contains(r.text(file), "$imagepolicy") {
			continue
		}
		for i, line := range strings.Split(r.text(file), "\n") {
			match := policyMarker.FindStringSubmatch(line)
			if match == nil || strings.ContainsAny(match[1], "$<{") {
				continue
			}
			if hint, isSound := c.judgeMarker(match[1], policies); !isSound {
				c.raise(diag.Diagnostic{
					Unit: u.ID, File: file, Line: i + 1, Hint: withEffect(hint, "this line is never updated"),
					Message: fmt.Sprintf("the marker %s names no ImagePolicy", match[1]),
				})
			}
		}
	}
}

func (c *Cluster) judgeMarker(marker string, policies []string) (hint string, isSound bool) {
	parts := strings.SplitN(marker, ":", 3)
	if len(parts) == 1 || len(parts) == 3 && !slices.Contains(markerFields, parts[2]) {
		return "write NAMESPACE:NAME, and perhaps :tag, :name or :digest", false
	}
	policy := parts[0] + ":" + parts[1]
	if slices.Contains(policies, policy) {
		return "", true
	}
	if hint := didYouMean(policy, policies); hint != "" || !slices.ContainsFunc(c.linter.clusters, (*Cluster).hasUnbuilt) {
		return hint, c.linter.repository().declaresPolicy(parts[1])
	}
	return "", true
}

// declaresPolicy reports whether a file that no cluster of the run has built may hold an ImagePolicy of some name.
func (r *repository) declaresPolicy(name string) bool {
	return slices.ContainsFunc(r.files, func(file string) bool {
		return !r.read[file] && strings.Contains(r.text(file), "kind: "+imagePolicyKind.Kind) && hasWord(r.text(file), name)
	})
}
