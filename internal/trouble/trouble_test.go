package trouble_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"flate/internal/trouble"
)

func TestTheMarkSurvivesWrappingAndKeepsTheCause(t *testing.T) {
	err := fmt.Errorf("reading: %w", trouble.Mark(fs.ErrPermission))
	if !trouble.Is(err) || !errors.Is(err, fs.ErrPermission) || err.Error() != "reading: permission denied" {
		t.Errorf("got %q, trouble: %t", err, trouble.Is(err))
	}
	if trouble.Is(fs.ErrPermission) || trouble.Is(trouble.Mark(nil)) {
		t.Error("an error without the mark counts as trouble")
	}
}

func TestLogsHoldTheFirstTroubleBelowThem(t *testing.T) {
	outerCtx, outer := trouble.Watch(t.Context())
	innerCtx, inner := trouble.Watch(outerCtx)
	_, sibling := trouble.Watch(outerCtx)

	first := trouble.Errorf("first")
	for _, err := range []error{nil, errors.New("a fault of the repository"), first, trouble.Errorf("second")} {
		if got := trouble.Note(innerCtx, err); !errors.Is(got, err) {
			t.Errorf("Note(%v) returned %v", err, got)
		}
	}
	if !errors.Is(inner.Err(), first) || !errors.Is(outer.Err(), first) || sibling.Err() != nil {
		t.Errorf("inner: %v, outer: %v, sibling: %v", inner.Err(), outer.Err(), sibling.Err())
	}
}
