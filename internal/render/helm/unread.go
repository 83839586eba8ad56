package helm

import (
	"context"
	"encoding/json"
	"slices"

	"flate/internal/cache/memo"
	"flate/internal/files/artifact"
	"flate/internal/manifest"
	"flate/internal/render/helm/reads"
	"flate/internal/render/helm/values"
)

// An Unread is a value of a release that its chart does not read.
type Unread struct {
	reads.Unread
	// Field is "spec.values" or an entry of valuesFrom, and Object and Key name the data that such an entry read.
	Field  string
	Object manifest.ID
	Key    string
	// ReadBy is the version before an upgrade, if that read the value.
	ReadBy string
}

// Covers reports whether a path is that of the value, or lies below it.
func (u Unread) Covers(path []string) bool {
	return len(path) >= len(u.Path) && slices.Equal(path[:len(u.Path)], u.Path)
}

// Unread returns the values of a release that its chart does not read. A release that fails has none.
func (r *Renderer) Unread(ctx context.Context, a *artifact.Artifact, release Release) (found []Unread) {
	if release.Values.Inline == "" && len(release.Values.From) == 0 {
		return nil
	}
	key, err := keyOf("unread", a, release)
	if err != nil {
		return nil
	}
	entry, _ := r.Memo.Do(key, nil, func() *memo.Entry {
		found, err := r.findUnread(ctx, a, release)
		data, _ := json.Marshal(found) // plain data
		return &memo.Entry{Data: data, Private: release.Private, Transient: err != nil}
	})
	_ = json.Unmarshal(entry.Data, &found) // written above, by this build
	return found
}

func (r *Renderer) findUnread(ctx context.Context, a *artifact.Artifact, release Release) (found []Unread, err error) {
	own, err := values.Compose(release.Values)
	if err != nil {
		return nil, err
	}
	loaded, err := r.Charts.Load(a)
	if err != nil {
		return nil, err
	}
	keys, err := loaded.Unread(ctx, release.chartSettings(own), release.HelmVersion)
	if len(keys) == 0 {
		return nil, err
	}
	leaves := values.Leaves(release.Values, own)
	for _, key := range keys {
		// A key in a list lies below a leaf, and one of a map above.
		i := slices.IndexFunc(leaves, func(l values.Leaf) bool {
			n := min(len(l.Path), len(key.Path))
			return l.Field != "" && slices.Equal(l.Path[:n], key.Path[:n])
		})
		if i >= 0 {
			found = append(found, Unread{Unread: key, Field: leaves[i].Field, Object: leaves[i].Object, Key: leaves[i].Key})
		}
	}
	return found, nil
}
