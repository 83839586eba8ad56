package emit

import (
	"encoding/base64"
	"slices"
	"strings"

	"flate/internal/manifest"
)

// Carry returns children with those of the secret values that each holds, as
// text or in base64, noted in its Secrets. A value so follows every chain of
// owners and readers to the objects that it ends up in.
func Carry(children []*manifest.Object, secrets []string) []*manifest.Object {
	if len(secrets) == 0 {
		return children
	}
	children = slices.Clone(children)
	for _, secret := range slices.Compact(slices.Sorted(slices.Values(secrets))) {
		if secret == "" {
			continue
		}
		quoted, _ := manifest.AppendJSON(nil, secret) // a string always encodes
		text, encoded := string(quoted[1:len(quoted)-1]), base64.StdEncoding.EncodeToString([]byte(secret))
		for i, child := range children {
			// The schema of a CRD holds every common word, and no value of a user's.
			if child.Defines != nil || slices.Contains(child.Secrets, secret) {
				continue
			}
			if strings.Contains(child.JSON(), text) || strings.Contains(child.JSON(), encoded) {
				marked := *child
				marked.Secrets = append(slices.Clip(child.Secrets), secret)
				children[i] = &marked
			}
		}
	}
	return children
}
