package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"flate/internal/render/templatelimit"
)

// An Error is the failure of a template.
type Error struct {
	// File and Line are where it failed: "app/templates/_helpers.tpl".
	File string
	Line int
	// Caller is the file and line of the manifest that led there, if another.
	Caller string
	// Action is the expression that failed, such as ".Values.a.b".
	Action  string
	Message string
	// Deliberate tells that the chart called fail or required.
	Deliberate bool
	// Syntax tells that the template could not be parsed.
	Syntax bool
	// NotFound is what the manifest had looked up in vain before it failed.
	NotFound string

	cause error
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += ":" + strconv.Itoa(e.Line)
	}
	if e.Caller != "" {
		where += ", called from " + e.Caller
	}
	switch {
	case where == "":
		return e.Message
	case e.Syntax:
		return fmt.Sprintf("parse error at (%s): %s", where, e.Message)
	case e.Deliberate || e.Action == "":
		return fmt.Sprintf("execution error at (%s): %s", where, e.Message)
	}
	return fmt.Sprintf("execution error at (%s): <%s>: %s", where, e.Action, e.Message)
}

func (e *Error) Unwrap() error { return e.cause }

// A refusal is what fail and required return.
type refusal string

func (r refusal) Error() string { return string(r) }

// text/template gives a position only as part of its message.
var execPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^template: (.*?):(\d+):\d+: executing ".*?" at <(.*?)>: `)
})

// position splits text/template's message. A position in the text of a tpl is
// of no use to the reader, and is left out.
func position(err error) *Error {
	message := err.Error()
	m := execPattern().FindStringSubmatch(message)
	if m == nil {
		return &Error{Message: message}
	}
	e := &Error{Action: templatelimit.Tidy(m[3]), Message: templatelimit.Tidy(message[len(m[0]):])}
	if m[1] != inlineName {
		e.File = m[1]
		e.Line, _ = strconv.Atoi(m[2])
	}
	return e
}

// innermost reduces the error of a nested template to its first cause, so
// that a deep recursion does not repeat itself at every level.
func innermost(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		if e.File == "" {
			at := position(err)
			e.File, e.Line = at.File, at.Line
		}
		return e
	}
	e := position(err)
	e.cause = err
	if r, ok := errors.AsType[refusal](err); ok {
		e.Message, e.Deliberate = string(r), true
	}
	return e
}

// explain describes the failure of the manifest with the given name.
func explain(err error, name string) *Error {
	e := innermost(err)
	if outer := position(err); e.File == "" {
		e.File = name
	} else if outer.File != "" && outer.File != e.File {
		e.Caller = fmt.Sprintf("%s:%d", outer.File, outer.Line)
	}
	return e
}

func parseError(err error, name string) *Error {
	e := &Error{File: name, Message: err.Error(), Syntax: true}
	if rest, ok := strings.CutPrefix(e.Message, "template: "+name+":"); ok {
		line, message, _ := strings.Cut(rest, ": ")
		e.Line, _ = strconv.Atoi(line)
		e.Message = message
	}
	return e
}
