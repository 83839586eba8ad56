package helmrelease

import (
	"context"
	"fmt"
	"slices"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/ssa/jsondiff"

	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/postrender"
	"flate/internal/scheduler"
	"flate/internal/store"
)

// keep is the step of a release that needs no upgrade. Its objects stand, although a fresh render might differ.
func (rel *release) keep(rec *record) scheduler.Step {
	return func(_ context.Context, r *store.Reader) scheduler.Outcome {
		in, kept := rel.newAction(r, rec.attempt), *rec
		outcome := scheduler.Outcome{Children: pastObjects(r), Complete: rec.state != failed}
		if rec.state == deployed && !rec.tested && rel.hr.GetTest().Enable {
			in.test(&kept, helm.HooksFor(postrender.Test, in.Later))
			in.note("", rec.id)
		}
		if rec.state == deployed && len(in.refusals) == 0 && !in.correctDrift() {
			kept.status = in.refused("DriftCorrectionFailed", "drift correction")
		}
		outcome.Children, outcome.Actions = append(outcome.Children, in.applied...), in.log
		if rec.state == unhealthy {
			outcome = in.await(&kept, outcome)
		} else {
			outcome = rel.end(&kept, outcome)
		}
		outcome.Detail = rec.attempt.detail.remembered()
		return outcome
	}
}

// pastObjects returns what the release had in the cluster when the round began.
func pastObjects(r *store.Reader) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(r.Past().Children), func(o *manifest.Object) bool {
		return o.Role == manifest.Internal
	})
}

// correctDrift creates again the objects that something else has deleted, if the HelmRelease asks for that.
func (in *action) correctDrift() bool {
	if in.hr.GetDriftDetection().GetMode() != helmv2.DriftDetectionEnabled {
		return true
	}
	present := func(o *manifest.Object) bool { return !in.view.Deleted(o.ID) || in.view.Exists(o.ID) }
	return in.send(slices.DeleteFunc(in.Applier.Scope(in.view, in.Objects), present)...)
}

// checkIgnoreRules fails as the first detection of drift does, which follows the install (hr-drift-ignore-invalid).
func (rel *release) checkIgnoreRules() *store.Status {
	detection := rel.hr.GetDriftDetection()
	if !detection.MustDetectChanges() {
		return nil
	}
	for i, rule := range detection.Ignore {
		t := rule.Target
		if t == nil {
			continue
		}
		_, err := jsondiff.NewSelectorRegex(&jsondiff.Selector{
			Group: t.Group, Version: t.Version, Kind: t.Kind, Name: t.Name, Namespace: t.Namespace,
		})
		if err != nil {
			status := store.Fail(reasonState, "Could not determine release state: failed to create ignore rule selector: %v", err)
			field := fmt.Sprintf("spec.driftDetection.ignore[%d].target", i)
			return new(status.At(field, "a target holds regular expressions: write .* for any text"))
		}
	}
	return nil
}

func (d *Detail) remembered() *Detail {
	again := *d
	again.Rendered = false
	return &again
}
