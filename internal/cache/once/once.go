// Package once does a piece of work once for each key.
package once

import (
	"context"
	"sync"

	"flate/internal/trouble"
)

// A Map keeps the result of one computation for each key, and callers that come
// while it runs wait for it. The zero value is ready, and must not be copied
// after use. A computation may ask for other keys, but not for its own.
//
// A failure is kept like any other result, unless another try could end
// otherwise: its caller's context had ended, it is flate's own [trouble], or it
// is a panic. The next caller then computes again.
type Map[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	// done is closed once the other fields are final.
	done  chan struct{}
	kept  bool
	value V
	err   error
}

// Do returns the result for key, and calls compute if there is none yet. A
// caller that waits for another's computation stops waiting when ctx ends.
func (m *Map[K, V]) Do(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	for {
		c, first := m.join(key)
		if first {
			m.run(ctx, key, c, compute)
			return c.value, c.err
		}
		if err := c.wait(ctx); err != nil {
			var none V
			return none, err
		}
		if c.kept {
			return c.value, c.err
		}
	}
}

// Get is [Map.Do] for work that can neither fail nor be cancelled.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	value, _ := m.Do(context.Background(), key, func() (V, error) { return compute(), nil })
	return value
}

// join returns the call of key, and whether it is new.
func (m *Map[K, V]) join(key K) (c *call[V], first bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c, ok := m.calls[key]; ok {
		return c, false
	}
	if m.calls == nil {
		m.calls = map[K]*call[V]{}
	}
	c = &call[V]{done: make(chan struct{})}
	m.calls[key] = c
	return c, true
}

func (m *Map[K, V]) run(ctx context.Context, key K, c *call[V], compute func() (V, error)) {
	defer func() {
		if !c.kept {
			m.mu.Lock()
			delete(m.calls, key)
			m.mu.Unlock()
		}
		close(c.done)
	}()
	c.value, c.err = compute()
	c.kept = c.err == nil || ctx.Err() == nil && !trouble.Is(c.err)
}

// wait returns nil once the call is done, even if ctx has ended too.
func (c *call[V]) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	default:
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
