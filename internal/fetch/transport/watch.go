package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// maxStalls bounds one attempt as a multiple of the stall time, for a server that drips bytes.
	maxStalls = 20
	// largeReply is the size from which replies are read one at a time, so
	// that many endless ones take no more memory than one.
	largeReply = 16 << 20
)

var errStalled = errors.New("the server stalled")

// A watch ends its context when a server has sent nothing for the stall time.
type watch struct {
	transport   *Transport
	ctx         context.Context
	cancel      context.CancelCauseFunc
	idle, whole *time.Timer
}

func (t *Transport) watch(parent context.Context) *watch {
	w, stall := &watch{transport: t}, t.policy.Stall
	w.ctx, w.cancel = context.WithCancelCause(parent)
	w.idle = time.AfterFunc(stall, func() {
		w.cancel(fmt.Errorf("%w: it sent nothing for %s (--fetch-timeout)", errStalled, stall))
	})
	w.whole = time.AfterFunc(maxStalls*stall, func() {
		w.cancel(fmt.Errorf("%w: the reply took over %s, %d times --fetch-timeout", errStalled, maxStalls*stall,
			maxStalls))
	})
	return w
}

func (w *watch) alive() { w.idle.Reset(w.transport.policy.Stall) }

func (w *watch) stop() {
	w.idle.Stop()
	w.whole.Stop()
	w.cancel(nil)
}

// cause returns why the watch ended, if it has, and otherwise err.
func (w *watch) cause(err error) error {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	return err
}

// takeTurn waits for the transport's other large replies, which is no stall. The turn ends with the watch.
func (w *watch) takeTurn() {
	w.idle.Stop()
	select {
	case w.transport.large <- struct{}{}:
		context.AfterFunc(w.ctx, func() { <-w.transport.large })
	case <-w.ctx.Done():
	}
}

func (w *watch) reader(r io.Reader) io.Reader { return &watchedReader{reader: r, watch: w} }

type watchedReader struct {
	reader io.Reader
	watch  *watch
	size   int
	turn   sync.Once
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	r.size += n
	if r.size > largeReply {
		r.turn.Do(r.watch.takeTurn)
	}
	if n > 0 {
		r.watch.alive()
	}
	return n, err
}
