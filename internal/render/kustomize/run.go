package kustomize

import (
	"errors"
	"fmt"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// schema guards kustomize's one OpenAPI schema for each process. Ordinary builds
// share it under the read lock. A build with an openapi field adds to it, so it
// runs alone and resets it (ks-openapi-isolation).
var schema struct {
	sync.RWMutex
	// parsed is set while the built-in schema is loaded. Only patches need it,
	// and parsing it costs as much as thirty small builds.
	parsed bool
}

func init() {
	// Each "copy" of a JSON patch can double an object.
	jsonpatch.AccumulatedCopySizeLimit = 4 << 20
}

// errOwnSchema ends a build that meets an openapi field under the read lock.
var errOwnSchema = errors.New("the build has a schema of its own")

// Shared calls f while the built-in schema cannot change. Code that uses
// kustomize's resources outside a build needs it.
func Shared(f func()) {
	schema.RLock()
	defer schema.RUnlock()
	f()
}

// requireSchema loads the built-in schema for a build that holds the read lock.
// kustomize would do so itself, but while other builds read it without a lock.
func requireSchema() {
	for !schema.parsed {
		schema.RUnlock()
		schema.Lock()
		openapi.Schema()
		schema.parsed = true
		schema.Unlock()
		schema.RLock()
	}
}

// run builds the directory dir of v.
func run(v *view, dir string) (resmap.ResMap, error) {
	var built resmap.ResMap
	var err error
	Shared(func() { built, err = runKrusty(v, dir) })
	if !errors.Is(err, errOwnSchema) {
		return built, err
	}
	schema.Lock()
	defer schema.Unlock()
	defer func() {
		openapi.ResetOpenAPI()
		schema.parsed = false
	}()
	openapi.Schema()
	v.alone, v.abort, v.tally = true, nil, tally{}
	return runKrusty(v, dir)
}

// runKrusty uses Flux's options: no load restrictions and no plugins.
func runKrusty(v *view, dir string) (built resmap.ResMap, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("recovered from kustomize build panic: %v", cause)
		}
		if v.abort != nil {
			built, err = nil, v.abort
		}
	}()
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	return krusty.MakeKustomizer(options).Run(v, dir)
}
