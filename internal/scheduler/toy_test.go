package scheduler

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/store"
)

// toys is a controller for Kustomizations whose behaviour is a Go function of their name.
type toys struct {
	steps map[string]func(o *manifest.Object, r *store.Reader) Outcome

	mu  sync.Mutex
	ran map[string]int
}

func (c *toys) Reconcile(_ context.Context, o *manifest.Object, r *store.Reader) Outcome {
	c.mu.Lock()
	c.ran[o.ID.Name]++
	c.mu.Unlock()
	if step := c.steps[o.ID.Name]; step != nil {
		return step(o, r)
	}
	return c.steps["*"](o, r)
}

type behaviour = map[string]func(*manifest.Object, *store.Reader) Outcome

func id(name string) manifest.ID { return manifest.Kustomization.Named("default", name) }

func toy(name string) *manifest.Object { return toyWith(name, "") }

func toyWith(name, spec string) *manifest.Object { return manifesttest.Sketch(id(name), "spec", spec) }

var data = manifesttest.ConfigMap

func ready(children ...*manifest.Object) Outcome {
	return Outcome{Children: children, Status: store.Succeed("Done", "done")}
}

func emits(children ...*manifest.Object) func(*manifest.Object, *store.Reader) Outcome {
	return func(*manifest.Object, *store.Reader) Outcome { return ready(children...) }
}

// after waits for other units, as dependsOn does.
func after(names ...string) func(*manifest.Object, *store.Reader) Outcome {
	return func(_ *manifest.Object, r *store.Reader) Outcome {
		for _, name := range names {
			if status, _ := r.Status(id(name)); status.State != store.Ready {
				return Stop(store.Wait(id(name), "DependencyNotReady", "%s is not ready", name))
			}
		}
		return ready()
	}
}

func valueOf(r *store.Reader, name string) string {
	if o, ok := r.Get(data(name).ID); ok {
		return o.Data()["v"]
	}
	return ""
}

func settle(t *testing.T, steps behaviour, options Options) (*Result, map[string]int) {
	t.Helper()
	result, ran, err := try(t.Context(), steps, options)
	if err != nil {
		t.Fatal(err)
	}
	return result, ran
}

func try(ctx context.Context, steps behaviour, options Options) (*Result, map[string]int, error) {
	controller := &toys{steps: steps, ran: map[string]int{}}
	if options.Controllers = (map[manifest.GroupKind]Binding{manifest.Kustomization: {Controller: controller}}); options.Slots == nil {
		options.Slots = make(chan struct{}, 1)
	}
	result, err := Run(ctx, []*manifest.Object{toy("root")}, options)
	return result, controller.ran, err
}

// dump prints all that a result says.
func dump(result *Result) string {
	var out strings.Builder
	for _, u := range result.Units {
		fmt.Fprintf(&out, "%s under %s: %s %s, blocks %v\n", u.ID.Name, u.Parent.Name, u.Status.State, u.Status.Message, u.Blocks)
		for _, child := range u.Children {
			fmt.Fprintf(&out, "  %s\n", child.JSON())
		}
	}
	return out.String()
}
