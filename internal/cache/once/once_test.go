package once_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"flate/internal/cache/once"
	"flate/internal/trouble"
)

func TestConcurrentCallersShareOneComputationForEachKey(t *testing.T) {
	var squares once.Map[int, int]
	var computed atomic.Int32
	var callers sync.WaitGroup
	for i := range 100 {
		callers.Go(func() {
			key := i % 4
			got := squares.Get(key, func() int {
				computed.Add(1)
				return key * key
			})
			if got != key*key {
				t.Errorf("got %d for %d", got, key)
			}
		})
	}
	callers.Wait()
	if computed.Load() != 4 {
		t.Errorf("4 keys took %d computations", computed.Load())
	}
}

func TestOnlyAFailureThatWouldRepeatIsKept(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, test := range map[string]struct {
		ctx   context.Context
		first func() error
		kept  bool
	}{
		"a fault":      {t.Context(), func() error { return errors.New("malformed") }, true},
		"cancellation": {ended, func() error { return errors.New("interrupted") }, false},
		"trouble":      {t.Context(), func() error { return fmt.Errorf("x: %w", trouble.Errorf("disk")) }, false},
		"a panic":      {t.Context(), func() error { panic("bug") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			var m once.Map[string, int]
			func() {
				defer func() { _ = recover() }()
				_, _ = m.Do(test.ctx, "key", func() (int, error) { return 0, test.first() })
			}()
			_, err := m.Do(t.Context(), "key", func() (int, error) { return 1, nil })
			if kept := err != nil; kept != test.kept {
				t.Errorf("kept: %t, want %t", kept, test.kept)
			}
		})
	}
}

func TestACallerStopsWaitingWhenItsContextEnds(t *testing.T) {
	var m once.Map[string, int]
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	m.Get("key", func() int {
		_, err := m.Do(ended, "key", func() (int, error) { return 2, nil })
		if !errors.Is(err, context.Canceled) {
			t.Errorf("the waiter got %v", err)
		}
		return 1
	})
	if got, err := m.Do(ended, "key", nil); got != 1 || err != nil {
		t.Errorf("the finished result reads as %d, %v", got, err)
	}
}

func TestTrimKeepsWhatWasUsedLast(t *testing.T) {
	var m once.Map[int, int]
	computed := 0
	get := func(key int) { m.Get(key, func() int { computed++; return key }) }
	for period := range 1000 {
		get(-1)
		get(period)
		m.Trim()
	}
	get(999)
	if computed != 1001 {
		t.Errorf("computed %d times", computed)
	}
	get(950)
	if computed != 1002 {
		t.Error("a key of long ago is still there")
	}
}
