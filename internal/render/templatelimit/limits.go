// Package templatelimit keeps a stranger's text/template from running or
// growing without end.
//
// Pass the functions through [Bound] once, and each parse tree through
// [Instrument] once. For each render make a [Meter], give the template
// [Meter.Funcs], show it the size of each text with [Meter.Admit] before that is parsed, and
// run it with [Meter.Execute].
package templatelimit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"text/template"
	"text/template/parse"
	"time"

	"flate/internal/trouble"
)

// Limits on one render, far above what real templates need.
const (
	maxCallDepth    = 2000
	maxNesting      = 200
	maxValueDepth   = 1000
	maxSteps        = 5_000_000
	maxTime         = 20 * time.Second
	maxTemplateSize = 5 << 20
	maxActions      = 50_000
	maxCode         = 4 << 20
	maxMemory       = 256 << 20
	maxListLength   = 1_000_000
)

// The bytes of memory that a node of data and a map are taken to need.
const (
	nodeCost  = 64
	tableCost = 300
)

// grace is how long after the deadline a render may take to notice it.
const grace = time.Second

// MaxText bounds the bytes of any one text that a template makes.
const MaxText = 32 << 20

// ErrLimit is wrapped by the error of a render that went past a limit.
var ErrLimit = errors.New("template limit exceeded")

// The limits on time and size. Flux has none of them, so they are flate's own [trouble].
var (
	ErrTimeLimit    = trouble.Errorf("%w: templates ran for more than %v", ErrLimit, maxTime)
	ErrMemoryLimit  = trouble.Errorf("%w: templates hold more than %d MiB of text and data", ErrLimit, maxMemory>>20)
	errSteps        = trouble.Errorf("%w: more than %d loop turns and calls", ErrLimit, maxSteps)
	errStringSize   = trouble.Errorf("%w: a text is larger than %d MiB", ErrLimit, MaxText>>20)
	errCode         = trouble.Errorf("%w: the templates have more than %d MiB of actions", ErrLimit, maxCode>>20)
	errListLength   = trouble.Errorf("%w: a list has more than %d items", ErrLimit, maxListLength)
	errTemplateSize = trouble.Errorf("%w: a template has more than %d MiB or %d actions",
		ErrLimit, maxTemplateSize>>20, maxActions)
)

// The limits on depth. What passes them has no end, and fails under Flux too.
var (
	errCallDepth  = fmt.Errorf("%w: include, template and tpl calls nest more than %d deep", ErrLimit, maxCallDepth)
	errNesting    = fmt.Errorf("%w: blocks nest more than %d deep", ErrLimit, maxNesting)
	errValueDepth = fmt.Errorf("%w: a value holds itself, or nests more than %d deep", ErrLimit, maxValueDepth)
)

// text/template has no way to interrupt a template, but it stops when a write
// fails. So each loop and template call holds an empty text node, which the
// output recognises by its address.
const (
	signalStep = iota
	signalDescend
	signalAscend
)

var signals [3]byte

func signalNode(signal int) parse.Node {
	return &parse.TextNode{NodeType: parse.NodeText, Text: signals[signal:signal]}
}

// CheckText refuses a text of that many bytes before it is made.
func CheckText(size int) error {
	if size > MaxText {
		return errStringSize
	}
	return nil
}

// Tidy removes what [Instrument] added from an error message that quotes a template.
func Tidy(message string) string {
	return strings.NewReplacer(guardName+" ", "", " | "+countName, "", "error calling "+guardName+": ", "",
		"error calling "+countName+": ", "").Replace(message)
}

// A Meter counts what one render has used. It belongs to one goroutine.
type Meter struct {
	ctx                context.Context
	deadline           time.Time
	steps, depth, code int
	// made counts the bytes since the heap was last looked at, which had heap bytes at the start.
	made, heap int
	abandoned  atomic.Bool
}

// NewMeter starts a render, which also stops when ctx is done.
func NewMeter(ctx context.Context) *Meter {
	return &Meter{ctx: ctx, deadline: time.Now().Add(maxTime), heap: liveHeap()}
}

// Execute runs a template whose trees are instrumented. A function may call it
// again, as include does.
func (m *Meter) Execute(t *template.Template, data any) (string, error) {
	if m.depth > 0 {
		return m.execute(t, data)
	}
	// One call of a function, such as a regular expression over a long text, cannot be
	// stopped. It is left behind, and ends its render when it returns.
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = trouble.Errorf("recovered from a panic in a template: %v", cause)
			}
			done <- err
		}()
		text, err = m.execute(t, data)
	}()
	select {
	case err := <-done:
		return text, trouble.Note(m.ctx, err)
	case <-time.After(time.Until(m.deadline) + grace):
		m.abandoned.Store(true)
		return "", trouble.Note(m.ctx, ErrTimeLimit)
	}
}

func (m *Meter) execute(t *template.Template, data any) (string, error) {
	defer func(depth int) { m.depth = depth }(m.depth)
	if err := m.descend(); err != nil {
		return "", err
	}
	out := output{meter: m}
	err := t.Execute(&out, data)
	return out.text.String(), err
}

// charge counts bytes that the render has made. Most become garbage at once, so
// a render that has made its limit is judged by how much the heap has grown.
func (m *Meter) charge(bytes int) error {
	m.made += bytes
	if m.made <= maxMemory {
		return nil
	}
	runtime.GC()
	m.made = liveHeap() - m.heap
	if m.made > maxMemory {
		return ErrMemoryLimit
	}
	m.made = min(max(m.made, 0), maxMemory*7/8) // so that it does not look again at once
	return nil
}

func liveHeap() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func (m *Meter) step() error {
	switch m.steps++; {
	case m.steps > maxSteps:
		return errSteps
	case m.abandoned.Load():
		return ErrTimeLimit
	case m.steps%16 != 0:
		return nil
	case time.Until(m.deadline) < 0:
		return ErrTimeLimit
	}
	return m.ctx.Err()
}

func (m *Meter) descend() error {
	if m.depth++; m.depth > maxCallDepth {
		return errCallDepth
	}
	return m.step()
}

func (m *Meter) ascend() { m.depth-- }

// output collects what one template prints.
type output struct {
	text  strings.Builder
	meter *Meter
}

func (o *output) Write(p []byte) (int, error) {
	if len(p) == 0 && cap(p) > 0 {
		switch &p[:1][0] {
		case &signals[signalStep]:
			return 0, o.meter.step()
		case &signals[signalDescend]:
			return 0, o.meter.descend()
		case &signals[signalAscend]:
			o.meter.ascend()
		}
	}
	if o.text.Len()+len(p) > MaxText {
		return 0, errStringSize
	}
	if err := o.meter.charge(len(p)); err != nil {
		return 0, err
	}
	return o.text.Write(p)
}
