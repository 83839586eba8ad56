package source

import (
	"context"
	"maps"
	"sync"
)

// A Trace notes what was fetched under a context, wherever the answers came
// from. Its zero value is empty, and a nil Trace notes nothing.
type Trace struct {
	mu          sync.Mutex
	resolutions map[Reference]Resolution
	failures    map[Reference]error
	blobs       map[string]Blob
}

type traceKey struct{}

// WithTrace returns a context whose fetches are noted in trace.
func WithTrace(ctx context.Context, trace *Trace) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

func traceOf(ctx context.Context) *Trace {
	trace, _ := ctx.Value(traceKey{}).(*Trace)
	return trace
}

func note[K comparable, V any](t *Trace, in *map[K]V, key K, value V) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *in == nil {
		*in = map[K]V{}
	}
	(*in)[key] = value
}

func (t *Trace) resolved(ref Reference, resolution Resolution, err error) {
	switch {
	case t == nil:
	case err != nil:
		note(t, &t.failures, ref, err)
	default:
		note(t, &t.resolutions, ref, resolution)
	}
}

func (t *Trace) read(ref Reference, blob Blob, err error) {
	switch {
	case t == nil:
	case err != nil:
		note(t, &t.failures, ref, err)
	default:
		note(t, &t.blobs, blob.Digest, blob)
	}
}

// Resolutions returns the references that were resolved.
func (t *Trace) Resolutions() map[Reference]Resolution {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.resolutions)
}

// Failures returns the references that could not be resolved, or whose content could not be had.
func (t *Trace) Failures() map[Reference]error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.failures)
}

// Blobs returns the content that was fetched, by digest.
func (t *Trace) Blobs() map[string]Blob {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.blobs)
}
