// Package templatelimit keeps a stranger's text/template from running or
// growing without end.
//
// Pass the functions through [Bound] once, and each parse tree through
// [Instrument] once. For each render make a [Meter], give the template
// [Meter.Funcs], and run it with [Meter.Execute].
package templatelimit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

// Limits on one render, far above what real templates need.
const (
	maxCallDepth    = 2000
	maxNesting      = 200
	maxValueDepth   = 1000
	maxSteps        = 5_000_000
	maxTime         = 30 * time.Second
	maxTemplateSize = 5 << 20
	maxOutputSize   = 256 << 20
	maxListLength   = 1_000_000
)

// MaxText bounds the bytes of any one text that a template makes.
const MaxText = 32 << 20

// ErrLimit is wrapped by the error of a render that went past a limit.
var ErrLimit = errors.New("template limit exceeded")

// ErrTimeLimit is the one limit whose verdict depends on the machine.
var ErrTimeLimit = fmt.Errorf("%w: templates ran for more than %v", ErrLimit, maxTime)

var (
	errCallDepth    = fmt.Errorf("%w: include, template and tpl calls nest more than %d deep", ErrLimit, maxCallDepth)
	errNesting      = fmt.Errorf("%w: blocks nest more than %d deep", ErrLimit, maxNesting)
	errValueDepth   = fmt.Errorf("%w: a value holds itself, or nests more than %d deep", ErrLimit, maxValueDepth)
	errSteps        = fmt.Errorf("%w: more than %d loop turns and calls", ErrLimit, maxSteps)
	errTemplateSize = fmt.Errorf("%w: a template is larger than %d MiB", ErrLimit, maxTemplateSize>>20)
	errStringSize   = fmt.Errorf("%w: a text is larger than %d MiB", ErrLimit, MaxText>>20)
	errOutputSize   = fmt.Errorf("%w: templates made more than %d MiB of text and data", ErrLimit, maxOutputSize>>20)
	errListLength   = fmt.Errorf("%w: a list has more than %d items", ErrLimit, maxListLength)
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

// CheckSource refuses a template that is too large to parse.
func CheckSource(text string) error {
	if len(text) > maxTemplateSize {
		return errTemplateSize
	}
	return nil
}

// CheckText refuses a text of that many bytes before it is made.
func CheckText(size int) error {
	if size > MaxText {
		return errStringSize
	}
	return nil
}

// Tidy removes what [Instrument] added from an error message that quotes a template.
func Tidy(message string) string { return strings.ReplaceAll(message, guardName+" ", "") }

// A Meter counts what one render has used. It belongs to one goroutine.
type Meter struct {
	ctx                   context.Context
	deadline              time.Time
	steps, depth, printed int
}

// NewMeter starts a render, which also stops when ctx is done.
func NewMeter(ctx context.Context) *Meter {
	return &Meter{ctx: ctx, deadline: time.Now().Add(maxTime)}
}

// Execute runs a template whose trees are instrumented. A function may call it
// again, as include does.
func (m *Meter) Execute(t *template.Template, data any) (string, error) {
	if err := m.descend(); err != nil {
		return "", err
	}
	out := output{meter: m}
	err := t.Execute(&out, data)
	m.ascend()
	return out.text.String(), err
}

func (m *Meter) step() error {
	switch m.steps++; {
	case m.steps > maxSteps:
		return errSteps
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
	if o.meter.printed += len(p); o.meter.printed > maxOutputSize {
		return 0, errOutputSize
	}
	return o.text.Write(p)
}
