package scheduler

import (
	"context"
	"strings"
	"testing"

	"flate/internal/store"
	"flate/internal/trouble"
)

func TestOwnTroubleIsNoVerdict(t *testing.T) {
	unreadable := trouble.Errorf("unreadable")
	for name, step := range map[string]Step{
		"a panic": func(context.Context, *store.Reader) Outcome { panic(unreadable) },
		"a failure that quotes it": func(context.Context, *store.Reader) Outcome {
			return Stop(store.Fail("BuildFailed", "%v", unreadable))
		},
		"a failure that misreads it": func(ctx context.Context, _ *store.Reader) Outcome {
			_ = trouble.Note(ctx, unreadable)
			return Stop(store.Fail("BuildFailed", "no such file").At("spec.path", "check the spelling"))
		},
		"a success that passes over it": func(ctx context.Context, _ *store.Reader) Outcome {
			_ = trouble.Note(ctx, unreadable)
			return ready(toy("child"))
		},
	} {
		outcome := guarded(t.Context(), step, nil)
		status := outcome.Status
		if status.State != store.Unknown || !status.Unreachable || !strings.Contains(status.Message, "unreadable") {
			t.Errorf("%s gives %+v", name, status)
		}
		if len(outcome.Children) > 0 {
			t.Errorf("%s still applies something", name)
		}
	}
}
