package process

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"
)

// WithMemoryLimit returns a context that ends once the heap is larger than
// limit MiB. It stands behind the limits on each kind of input, for growth that
// none of them foresees, so that the run ends with a message and is not killed.
func WithMemoryLimit(ctx context.Context, limit int) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for tick := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-tick:
				if metrics.Read(heap); heap[0].Value.Uint64()>>20 >= uint64(limit) {
					cancel(fmt.Errorf("the run passes the limit of %d MiB of memory\n  hint: if the tree really is that large, raise --max-memory, or run one --cluster at a time", limit))
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx
}
