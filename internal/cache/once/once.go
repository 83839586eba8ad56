// Package once does a piece of work once for each key.
package once

import (
	"context"
	"maps"
	"slices"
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
	// period counts the calls of Trim. used counts the keys that were asked for since the last, and mostUsed is its peak.
	period, used, mostUsed int
}

type call[V any] struct {
	// done is closed once the other fields are final.
	done  chan struct{}
	kept  bool
	value V
	err   error
	// period is the last in which it was asked for. The map's lock guards it.
	period int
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
		if c.period != m.period {
			c.period = m.period
			m.used++
		}
		return c, false
	}
	if m.calls == nil {
		m.calls = map[K]*call[V]{}
	}
	c = &call[V]{done: make(chan struct{}), period: m.period}
	m.calls[key] = c
	m.used++
	return c, true
}

// spare is how many keys a trimmed map may hold beyond what its busiest period has used.
const spare = 8

// Trim ends a period, such as one run of a workspace. It forgets the keys that were asked
// for longest ago, so that the map stays about as large as one period has needed it to be.
func (m *Map[K, V]) Trim() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.period, m.used, m.mostUsed = m.period+1, 0, max(m.mostUsed, m.used)
	if len(m.calls) <= m.mostUsed+2*spare {
		return
	}
	keys := slices.SortedFunc(maps.Keys(m.calls), func(a, b K) int { return m.calls[b].period - m.calls[a].period })
	for _, key := range keys[m.mostUsed+spare:] {
		delete(m.calls, key)
	}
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
