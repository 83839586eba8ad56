package fetch

import (
	"context"
	"maps"
	"sync"
)

// A Trace notes what was fetched under a context, wherever the answers came from.
type Trace struct {
	outer *Trace

	mu       sync.Mutex
	answers  Answers
	failures map[Reference]error
	blobs    map[string]Blob
}

type traceKey struct{}

// WithTrace returns a context whose fetches are noted in a new trace, and still in any that ctx has.
func WithTrace(ctx context.Context) (context.Context, *Trace) {
	trace := &Trace{outer: traceOf(ctx)}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

// WithoutTrace returns a context whose fetches are noted nowhere.
func WithoutTrace(ctx context.Context) context.Context {
	return context.WithValue(ctx, traceKey{}, (*Trace)(nil))
}

func traceOf(ctx context.Context) *Trace {
	trace, _ := ctx.Value(traceKey{}).(*Trace)
	return trace
}

// note records the failure of a reference, or else calls add, in each trace of a context.
func note(ctx context.Context, ref Reference, err error, add func(*Trace)) {
	for t := traceOf(ctx); t != nil; t = t.outer {
		t.mu.Lock()
		if t.answers == nil {
			t.answers, t.failures, t.blobs = Answers{}, map[Reference]error{}, map[string]Blob{}
		}
		if err != nil {
			t.failures[ref] = err
		} else {
			add(t)
		}
		t.mu.Unlock()
	}
}

// Answers returns the references that were resolved.
func (t *Trace) Answers() Answers {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.answers)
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
