package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/template/parse"
	"time"
)

// Limits on one render, far above what real charts need.
const (
	maxSelfIncludes = 1000 // Helm's own
	maxCallDepth    = 2000
	maxNesting      = 200
	maxValueDepth   = 1000
	maxSteps        = 5_000_000
	maxTime         = 30 * time.Second
	maxTemplateSize = 5 << 20
	maxStringSize   = 32 << 20
	maxOutputSize   = 256 << 20
	maxListLength   = 1_000_000
)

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
	errStringSize   = fmt.Errorf("%w: a text is larger than %d MiB", ErrLimit, maxStringSize>>20)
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

// A meter counts what one render has used.
type meter struct {
	ctx                   context.Context
	deadline              time.Time
	steps, depth, printed int
}

func (m *meter) start(ctx context.Context) {
	m.ctx, m.deadline = ctx, time.Now().Add(maxTime)
}

func (m *meter) step() error {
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

func (m *meter) descend() error {
	if m.depth++; m.depth > maxCallDepth {
		return errCallDepth
	}
	return m.step()
}

func (m *meter) ascend() { m.depth-- }

// output collects what one template prints.
type output struct {
	text  strings.Builder
	meter *meter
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
	if o.text.Len()+len(p) > maxStringSize {
		return 0, errStringSize
	}
	if o.meter.printed += len(p); o.meter.printed > maxOutputSize {
		return 0, errOutputSize
	}
	return o.text.Write(p)
}
