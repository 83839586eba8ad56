package cli

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// A progress is the line that shows how far a run has got. A nil one shows nothing.
type progress struct {
	out  io.Writer
	done chan struct{}
	wg   sync.WaitGroup

	mu sync.Mutex
	// counts holds the settled and the known units of each cluster.
	counts map[string][2]int
}

func (w *invocation) startProgress() *progress {
	if w.flags.Progress == "never" || w.flags.Progress == "auto" && !w.env.isTerminal(w.env.Stderr) {
		return nil
	}
	p := &progress{out: w.env.Stderr, done: make(chan struct{}), counts: map[string][2]int{}}
	p.wg.Go(p.draw)
	return p
}

func (p *progress) update(cluster string, settled, known int) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.counts[cluster] = [2]int{settled, known}
	}
}

func (p *progress) draw() {
	const clearLine = "\r\x1b[K"
	start, ticker := time.Now(), time.NewTicker(100*time.Millisecond)
	defer ticker.Stop()
	for {
		var settled, known int
		p.mu.Lock()
		for _, count := range p.counts {
			settled, known = settled+count[0], known+count[1]
		}
		p.mu.Unlock()
		_, _ = fmt.Fprintf(p.out, "%sreconciled %d of %d Flux objects, %.1fs", clearLine, settled, known,
			time.Since(start).Seconds())
		select {
		case <-ticker.C:
		case <-p.done:
			_, _ = io.WriteString(p.out, clearLine)
			return
		}
	}
}

// stop removes the line.
func (p *progress) stop() {
	if p != nil {
		close(p.done)
		p.wg.Wait()
	}
}
