// Package resourceset is the fake controller of Flux Operator's ResourceSet. Its
// steps are: check, render, resolve the annotations that read other objects,
// and then apply and wait, step by step.
package resourceset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/reconcile/apply"
	"flate/internal/reconcile/readiness"
	"flate/internal/render/settemplate"
	"flate/internal/scheduler"
	"flate/internal/store"
	"flate/internal/trouble"
)

// A Controller reconciles ResourceSets.
type Controller struct {
	Facts     facts.Facts
	Applier   *apply.Applier
	Readiness *readiness.Checker
}

// Detail is the account of one ResourceSet's run.
type Detail struct {
	// Inputs is how often each template ran.
	Inputs int
	// Providers names those that it took inputs from.
	Providers []manifest.ID

	rendered []manifest.ID
}

// Plan implements [scheduler.Planner].
func (d *Detail) Plan(context.Context) []manifest.ID { return d.rendered }

// Summary implements [scheduler.Detail].
func (d *Detail) Summary() string {
	if d.Inputs == 1 {
		return "1 input"
	}
	return fmt.Sprintf("%d inputs", d.Inputs)
}

const ownerPrefix = "resourceset." + manifest.OperatorGroup

type reconciliation struct {
	*Controller
	object *manifest.Object
	spec   spec
}

// Reconcile implements [scheduler.Controller].
func (c *Controller) Reconcile(ctx context.Context, object *manifest.Object, r *store.Reader) scheduler.Outcome {
	if disabled(object) {
		return scheduler.Stop(store.Disable())
	}
	var typed struct {
		Spec spec `json:"spec"`
	}
	if err := object.Decode(&typed); err != nil {
		failed := store.Fail(meta.BuildFailedReason, "%v", err)
		return scheduler.Stop(failed.At("spec", "the API server refuses this object"))
	}
	s := &reconciliation{Controller: c, object: object, spec: typed.Spec}
	verdict := c.Readiness.Objects(ctx, r, object.ID.Namespace, s.spec.DependsOn)
	if verdict.Blocked != nil {
		return scheduler.Outcome{Status: *verdict.Blocked, Warnings: verdict.Warnings}
	}
	return scheduler.Outcome{Then: s.render, Warnings: verdict.Warnings}
}

func (s *reconciliation) render(ctx context.Context, r *store.Reader) scheduler.Outcome {
	sources, blocked := s.inputSources(r)
	if blocked != nil {
		return scheduler.Stop(*blocked)
	}
	inputs, err := s.combine(sources)
	if err != nil {
		return scheduler.Stop(store.Fail(meta.BuildFailedReason, "%v", err).At("spec.inputStrategy", ""))
	}
	detail := &Detail{Inputs: len(inputs)}
	for _, source := range sources[1:] {
		detail.Providers = append(detail.Providers, source.id)
	}
	if len(inputs) == 0 && len(s.spec.InputsFrom) > 0 { // the templates are not even parsed
		outcome := s.finish(r, nil, true, readiness.Verdict{})
		outcome.Detail = detail
		return outcome
	}
	steps, err := s.renderSteps(ctx, inputs)
	if err != nil {
		status := store.Fail(meta.BuildFailedReason, "build failed: %s",
			s.maskFailure(ctx, r, sources, trouble.Note(ctx, err)))
		status = status.At("", "")
		if failed, ok := errors.AsType[*settemplate.Error](err); ok {
			status = status.At(failed.Field, failed.Hint)
		}
		status.Causes[0].Certainty = s.certainty(ctx, inputs, err)
		return scheduler.Outcome{Status: status, Detail: detail}
	}
	s.traceSecrets(ctx, r, sources, steps)
	detail.rendered = apply.Planned(slices.Concat(steps...)...)
	prepare := func(_ context.Context, r *store.Reader) scheduler.Outcome { return s.prepare(r, steps) }
	return scheduler.Outcome{Detail: detail, Then: prepare}
}

// renderSteps returns the objects of each step. A set without steps has one.
func (s *reconciliation) renderSteps(ctx context.Context, inputs []input) ([][]*manifest.Object, error) {
	inputs = settemplate.CopyInputs(inputs)
	if len(s.spec.Steps) == 0 {
		objects, err := s.spec.Render(ctx, "spec", inputs)
		return [][]*manifest.Object{objects}, err
	}
	steps := make([][]*manifest.Object, len(s.spec.Steps))
	stepOf := map[manifest.ID]int{}
	for i, st := range s.spec.Steps {
		var err error
		steps[i], err = st.Render(ctx, fmt.Sprintf("spec.steps[%d]", i), inputs)
		if err != nil {
			return nil, err
		}
		for _, o := range steps[i] {
			if earlier, seen := stepOf[o.ID]; seen && earlier != i {
				return nil, &settemplate.Error{
					Field: o.Origin.Template,
					Err: fmt.Errorf("duplicate resource %s in step %q, already defined in step %q", o.ID, st.Name,
						s.spec.Steps[earlier].Name),
				}
			}
			stepOf[o.ID] = i
		}
	}
	return steps, nil
}

// prepare takes the objects of all steps to what is sent, before any is applied.
func (s *reconciliation) prepare(r *store.Reader, steps [][]*manifest.Object) scheduler.Outcome {
	all := slices.Concat(steps...)
	ownMarks := slices.Concat(redact.OwnerLabels(s.object, ownerPrefix), redact.CommonMetadata(s.object))
	drafts := make([]*apply.Draft, len(all))
	for i, o := range all {
		drafts[i] = &apply.Draft{Content: o.Copy(), Secrets: slices.Concat(ownMarks, o.Secrets)}
		drafts[i].Own(ownerPrefix, s.object.ID)
		drafts[i].SetMetadata("labels", s.spec.CommonMetadata.Labels)
		drafts[i].SetMetadata("annotations", s.spec.CommonMetadata.Annotations)
	}
	references := &resolver{reconciliation: s, reader: r, objects: all, drafts: drafts, anyKey: map[manifest.ID]bool{}}
	if blocked := references.resolve(); blocked != nil {
		return scheduler.Stop(*blocked)
	}
	var outcome scheduler.Outcome
	ready := make([][]*manifest.Object, len(steps))
	next := 0
	for i, objects := range steps {
		for _, rendered := range objects {
			draft := drafts[next]
			next++
			var object *manifest.Object
			err := s.Applier.Normalize(draft)
			if err == nil {
				object, err = draft.Object(rendered.Origin)
			}
			if err == nil && draft.Content["items"] != nil && strings.HasSuffix(object.ID.Kind, "List") {
				err = errors.New("a List in resources is not unpacked; put it in resourcesTemplate")
			}
			if err != nil {
				failed := store.Fail(meta.ReconciliationFailedReason, "%s: %v", rendered.ID, err)
				return scheduler.Stop(failed.At(rendered.Origin.Template, ""))
			}
			object.AnyKey = references.anyKey[object.ID]
			ready[i], outcome.Warnings = append(ready[i], object), append(outcome.Warnings, draft.Warnings...)
		}
	}
	outcome.Then = s.applyStep(ready, nil)
	return outcome
}

var role = []manifest.GroupKind{{Group: "rbac.authorization.k8s.io", Kind: "Role"}}

// applyStep applies the first of steps, after those that gave applied, and waits for it if it must.
func (s *reconciliation) applyStep(steps [][]*manifest.Object, applied []*manifest.Object) scheduler.Step {
	return func(_ context.Context, r *store.Reader) scheduler.Outcome {
		result := s.Applier.Staged(r.With(applied), s.client(), steps[0], role)
		applied := slices.Concat(applied, result.Applied)
		if len(result.Refusals) > 0 {
			result.Applied = applied
			return s.inventory().Refused(r, result, meta.ReconciliationFailedReason)
		}
		last := len(steps) == 1
		await := func(ctx context.Context, r *store.Reader) scheduler.Outcome {
			var verdict readiness.Verdict
			if !last || s.spec.Wait {
				wait := readiness.Wait{Field: "spec", Reason: meta.ReconciliationFailedReason, As: s.client()}
				view := s.Readiness.Await(r, &wait, s.object.ID, result.Applied)
				verdict = s.Readiness.Health(ctx, view, wait)
			}
			if verdict.Blocked == nil && !last {
				return scheduler.Outcome{Then: s.applyStep(steps[1:], applied), Warnings: verdict.Warnings}
			}
			return s.finish(r, applied, last, verdict)
		}
		return scheduler.Outcome{Warnings: result.Warnings, Then: await}
	}
}

// finish ends a reconciliation that has applied objects. If those are all, it prunes.
func (s *reconciliation) finish(
	r *store.Reader, applied []*manifest.Object, all bool, verdict readiness.Verdict,
) scheduler.Outcome {
	status := store.Succeed(meta.ReconciliationSucceededReason, "Reconciliation finished")
	status.Fields = store.FieldsOf(map[string]any{
		"inventory": readiness.Inventory(applied), "lastAppliedRevision": readiness.Digest(s.object.ID),
	})
	if verdict.Blocked != nil {
		status = *verdict.Blocked
	}
	inventory := s.inventory()
	outcome := scheduler.Outcome{
		Children: applied, Complete: all, Prune: inventory.Prune, Status: status, Warnings: verdict.Warnings,
	}
	if all {
		inventory.AuthorizePrune(r, &outcome, meta.ReconciliationFailedReason)
	}
	return outcome
}
