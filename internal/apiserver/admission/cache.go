package admission

import (
	"context"

	"flate/internal/apiserver/custom"
	"flate/internal/apiserver/fluxcrd"
	"flate/internal/apiserver/native"
	"flate/internal/apiserver/policy"
	"flate/internal/cache/memo"
	"flate/internal/cache/once"
	"flate/internal/manifest"
)

// A Cache holds what is compiled once for all the clusters of a workspace. The
// zero value is ready, and is safe for concurrent use.
type Cache struct {
	flux     fluxcrd.Set
	schemas  once.Map[schemaKey, *custom.Schema]
	policies once.Map[string, *policy.Policy]
}

// Trim bounds a cache that outlives a run. Call it after each.
func (c *Cache) Trim() {
	c.schemas.Trim()
	c.policies.Trim()
}

type schemaKey struct {
	digest, version string
	minor           int
}

// digest hashes a CRD once, however many objects it judges.
func (s *Server) digest(crd *manifest.Object) string {
	if crd == nil {
		return ""
	}
	return s.digests.Get(crd, func() string { return memo.KeyOf(crd.JSON()).String() })
}

// schemaOf returns nil for a kind that has no schema to be judged by.
func (s *Server) schemaOf(k kind) *custom.Schema {
	if k.crd == nil {
		return nil
	}
	key := schemaKey{s.digest(k.crd), k.gvk.Version, s.Facts.KubeMinor()}
	return s.Cache.schemas.Get(key, func() *custom.Schema {
		return custom.Load(k.crd, key.version, native.Server{Minor: key.minor})
	})
}

func (s *Server) loadPolicy(o *manifest.Object) (*policy.Policy, error) {
	return s.Cache.policies.Do(context.Background(), o.JSON(), func() (*policy.Policy, error) { return policy.Load(o) })
}
