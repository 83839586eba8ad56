// Package trouble marks the errors that are flate's own, such as an unreadable
// Git object, a helper program that failed, or a limit of time or memory.
//
// Such an error says nothing about the repository, and another try may end
// otherwise. So no cache keeps it, the object that met it is neither ready nor
// failed, and the run ends with exit code 2.
//
// Make one with [Errorf] or [Mark], and wrap it with %w on its way up. Where it
// has to pass through code that keeps only an error's text, call [Note] first.
package trouble

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

// Errorf is [fmt.Errorf] for flate's own trouble.
func Errorf(format string, args ...any) error { return ownError{fmt.Errorf(format, args...)} }

// Mark returns err as flate's own trouble, or nil if err is nil.
func Mark(err error) error {
	if err == nil {
		return nil
	}
	return ownError{err}
}

// Is reports whether err is, or wraps, flate's own trouble.
func Is(err error) bool { return errors.As(err, new(ownError)) }

// A Log holds the first trouble that a piece of work met. The zero value is
// ready, and is safe for concurrent use.
type Log struct {
	outer *Log
	first atomic.Pointer[error]
}

type logKey struct{}

// Watch returns a context whose trouble is noted in a new log, and still in any log that ctx has.
func Watch(ctx context.Context) (context.Context, *Log) {
	log := &Log{outer: logOf(ctx)}
	return context.WithValue(ctx, logKey{}, log), log
}

func logOf(ctx context.Context) *Log {
	log, _ := ctx.Value(logKey{}).(*Log)
	return log
}

// Note enters err in the logs of ctx if it is flate's own trouble. It returns err.
func Note(ctx context.Context, err error) error {
	logOf(ctx).Add(err)
	return err
}

// Add enters err in the log, and in those around it, if it is flate's own trouble.
func (l *Log) Add(err error) {
	if !Is(err) {
		return
	}
	for ; l != nil; l = l.outer {
		l.first.CompareAndSwap(nil, &err)
	}
}

// Err returns the first trouble that was noted, or nil.
func (l *Log) Err() error {
	if first := l.first.Load(); first != nil {
		return *first
	}
	return nil
}
