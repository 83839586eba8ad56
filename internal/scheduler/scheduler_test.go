package scheduler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/manifest"
	"flate/internal/store"
	"flate/internal/trouble"
)

func TestDataBesideALeafIsThereOnItsFirstRun(t *testing.T) {
	result, ran := settle(t, behaviour{
		"root": emits(toy("leaf"), data("vars", "v", "1")),
		"leaf": func(_ *manifest.Object, r *store.Reader) Outcome { return ready(data("out", "v", valueOf(r, "vars"))) },
	}, Options{})
	if got := result.Unit(id("leaf")).Children[0].Data()["v"]; got != "1" || ran["leaf"] != 1 {
		t.Errorf("the leaf saw %q in %d runs", got, ran["leaf"])
	}
}

func TestAMissIsReadAgainAndItsOutputRetracted(t *testing.T) {
	result, ran := settle(t, behaviour{
		"root": emits(toy("reader"), toy("bystander"), toy("middle")),
		"reader": func(_ *manifest.Object, r *store.Reader) Outcome {
			if valueOf(r, "late") == "" {
				return ready(toy("provisional"))
			}
			return ready(data("final"))
		},
		"provisional": emits(toy("provisional"), data("stray")),
		"middle":      emits(toy("writer")),
		"writer":      emits(data("late", "v", "1")),
		"bystander":   emits(),
	}, Options{})
	var held []string
	for _, key := range result.Store.Keys() {
		held = append(held, key.ID.Name)
	}
	if diff := cmp.Diff([]string{"final", "late", "bystander", "middle", "reader", "root", "writer"}, held); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
	if ran["reader"] != 2 || ran["bystander"] != 1 {
		t.Errorf("runs: %v", ran)
	}
}

func TestAChildRunsAsItsParentLastRenderedIt(t *testing.T) {
	result, _ := settle(t, behaviour{
		"root": emits(toy("parent"), toy("writer")),
		"parent": func(_ *manifest.Object, r *store.Reader) Outcome {
			return ready(toyWith("child", "patch "+valueOf(r, "vars")))
		},
		"writer": emits(data("vars", "v", "two")),
		"child": func(o *manifest.Object, _ *store.Reader) Outcome {
			return ready(data("out", "v", manifest.Field[string](o.Content(), "spec")))
		},
	}, Options{})
	if got := result.Unit(id("child")).Children[0].Data()["v"]; got != "patch two" {
		t.Errorf("the child ran as %q", got)
	}
	if diff := cmp.Diff([]manifest.ID{id("root"), id("parent")}, result.Owners(id("child"))); diff != "" {
		t.Errorf("owners (-want +got):\n%s", diff)
	}
}

func TestOnlyTheStepWhoseReadsChangedRunsAgain(t *testing.T) {
	result, ran := settle(t, behaviour{
		"root": emits(toy("waiter"), toy("slow")),
		"waiter": func(*manifest.Object, *store.Reader) Outcome {
			return Outcome{Then: func(_ context.Context, r *store.Reader) Outcome { return after("slow")(nil, r) }}
		},
		"slow": emits(),
	}, Options{})
	if state := result.Unit(id("waiter")).Status.State; state != store.Ready || ran["waiter"] != 1 {
		t.Errorf("the waiter is %s, and its first step ran %d times", state, ran["waiter"])
	}
}

func TestEachCauseIsReportedOnceWithWhatItBlocks(t *testing.T) {
	missing := func(*manifest.Object, *store.Reader) Outcome {
		return Stop(store.Wait(data("absent").ID, "BuildFailed", "absent"))
	}
	result, _ := settle(t, behaviour{
		"root": emits(toy("a"), toy("b"), toy("c"), toy("behind-cycle"), toy("fails"), toy("victim"), toy("misses"), toy("misses-too"), toy("healthy")),
		"a":    after("b"), "b": after("c"), "c": after("a"), "behind-cycle": after("b"),
		"fails":  func(*manifest.Object, *store.Reader) Outcome { return Stop(store.Fail("BuildFailed", "broken")) },
		"victim": after("fails"), "misses": missing, "misses-too": missing, "healthy": emits(),
	}, Options{})
	var got []string
	for _, u := range result.Causes() {
		got = append(got, fmt.Sprintf("%s: %s; blocks %d", u.ID.Name, u.Status.Causes[0].Message, len(u.Blocks)))
	}
	want := []string{
		"a: dependency cycle: default/a -> default/b -> default/c -> default/a; blocks 3",
		"fails: broken; blocks 1",
		"misses: absent; blocks 1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("causes (-want +got):\n%s", diff)
	}
}

func TestALoopIsNamed(t *testing.T) {
	copies := func(from, to, suffix string) func(*manifest.Object, *store.Reader) Outcome {
		return func(_ *manifest.Object, r *store.Reader) Outcome {
			return ready(data(to, "v", valueOf(r, from)+suffix))
		}
	}
	flips := func(_ *manifest.Object, r *store.Reader) Outcome {
		return ready(data("x", "v", map[string]string{"": "on", "on": ""}[valueOf(r, "y")]))
	}
	for name, ping := range map[string]func(*manifest.Object, *store.Reader) Outcome{"growing": copies("y", "x", "+"), "flipping": flips} {
		t.Run(name, func(t *testing.T) {
			result, _ := settle(t, behaviour{"root": emits(toy("ping"), toy("pong")), "ping": ping, "pong": copies("x", "y", "")}, Options{})
			causes := result.Causes()
			if len(causes) != 1 || causes[0].Status.Reason != ReasonNeverSettles || !strings.Contains(causes[0].Status.Message, "default/ping -> default/pong") {
				t.Errorf("result:\n%s", dump(result))
			}
		})
	}
}

func TestGrowthWithoutEndStops(t *testing.T) {
	result, _ := settle(t, behaviour{"*": func(o *manifest.Object, _ *store.Reader) Outcome { return ready(toy(o.ID.Name + "x")) }}, Options{})
	if causes := result.Causes(); len(causes) != 1 || causes[0].Status.Reason != ReasonTooDeep {
		t.Errorf("a chain gives %d causes", len(causes))
	}
	doubles := behaviour{"*": func(o *manifest.Object, _ *store.Reader) Outcome {
		return ready(toy(o.ID.Name+"l"), toy(o.ID.Name+"r"))
	}}
	for want, limits := range map[string]Limits{
		"100 Flux objects": {Depth: 50, Units: 100, Objects: 1000, Bytes: 1 << 30},
		"100 objects":      {Depth: 50, Units: 1000, Objects: 100, Bytes: 1 << 30},
		"1 MiB of objects": {Depth: 50, Units: 1 << 20, Objects: 1 << 20, Bytes: 1 << 20},
	} {
		_, _, err := try(t.Context(), doubles, Options{Limits: limits})
		if !trouble.Is(err) || !strings.Contains(err.Error(), "limit of "+want) {
			t.Errorf("want the limit of %s, got %v", want, err)
		}
	}
}

func TestARunEndsWithItsContextEvenIfAControllerDoesNot(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan struct{})
	defer close(stuck)
	controller := &toys{ran: map[string]int{}, steps: behaviour{"root": func(*manifest.Object, *store.Reader) Outcome {
		cancel()
		<-stuck
		return ready()
	}}}
	_, err := Run(ctx, []*manifest.Object{toy("root")}, Options{Slots: make(chan struct{}, 1), Controllers: map[manifest.GroupKind]Binding{manifest.Kustomization: {Controller: controller}}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// randomTree has units that wait for one another, react to absent data, share objects and emit one another.
func randomTree(dice *rand.Rand) behaviour {
	const units, values = 14, 6
	unitName, dataName := func() string { return fmt.Sprint("u", dice.IntN(units)) }, func() string { return fmt.Sprint("d", dice.IntN(values)) }
	steps := behaviour{"root": emits(toy("u0"), toy("u1"), toy("u2"), toy("u3"), toy("u4"), toy("u5"))}
	for i := range units {
		reads, writes, ifAbsent, ifPresent, waits := dataName(), dataName(), unitName(), unitName(), []string{unitName()}[:dice.IntN(4)/3]
		steps[fmt.Sprint("u", i)] = func(o *manifest.Object, r *store.Reader) Outcome {
			runtime.Gosched()
			if outcome := after(waits...)(o, r); outcome.Status.Failed() {
				return outcome
			}
			if value := valueOf(r.WithoutOwn(), reads); value != "" {
				return ready(toyWith(ifPresent, value), data(writes, "v", value))
			}
			return ready(toy(ifAbsent), data(writes, "v", o.ID.Name))
		}
	}
	return steps
}

func TestAnyOrderOfWorkAndAnyConcurrencyGiveTheSameBytes(t *testing.T) {
	var sizes []int
	for seed := range uint64(60) {
		steps := randomTree(rand.New(rand.NewPCG(seed, 1)))
		plain, _ := settle(t, steps, Options{})
		want := dump(plain)
		sizes = append(sizes, len(plain.Units))
		for _, workers := range []int{1, 2, 3, 16} {
			order := rand.New(rand.NewPCG(seed, uint64(workers)))
			result, _ := settle(t, steps, Options{Slots: make(chan struct{}, workers), Priority: order.Int})
			if diff := cmp.Diff(want, dump(result)); diff != "" {
				t.Fatalf("seed %d, %d workers (-in order +shuffled):\n%s", seed, workers, diff)
			}
		}
	}
	if slices.Max(sizes) < 12 {
		t.Errorf("the largest tree has only %d units", slices.Max(sizes))
	}
}
