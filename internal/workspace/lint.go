package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"flate/internal/analysis/images"
	"flate/internal/analysis/lint"
	"flate/internal/fetch"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/simulate"
	"flate/internal/simulate/discovery"
)

// Lint returns what the rules need to know about the last run.
func (w *Workspace) Lint() lint.Options { return w.lint }

func (w *Workspace) prepareLint(ctx context.Context, result *simulate.Result, task Task) {
	w.lint.Inputs, w.lint.AbsentImages = nil, nil
	for _, input := range w.inputs {
		if name, err := w.Checkout.Rel(input); err == nil {
			w.lint.Inputs = append(w.lint.Inputs, name)
		}
	}
	if result.Baseline != nil {
		w.lint.Whole = len(w.Clusters) == 0 && (w.Dir == "." || len(discovery.All(w.Checkout.Tree())) <= len(result.Clusters))
	}
	if task.CheckImages {
		w.lint.AbsentImages = w.absentImages(ctx, result)
	}
}

// imagesOf returns the images that may be shown, each with whether its pod has a login of its own.
func imagesOf(result *simulate.Result) map[string]bool {
	found := map[string]bool{}
	for _, c := range result.Clusters {
		for _, o := range c.Applied() {
			if len(o.Secrets) > 0 {
				o = redact.Object(o)
			}
			for _, image := range images.Of(o) {
				if !placeholder.In(image) {
					found[image] = found[image] || strings.Contains(o.JSON(), `"imagePullSecrets":[{`)
				}
			}
		}
	}
	return found
}

// absentImages asks the registries for the images of a result, and for a merge only for the new ones.
func (w *Workspace) absentImages(ctx context.Context, result *simulate.Result) map[string]bool {
	hasLogin := imagesOf(result)
	if result.Baseline != nil {
		for image := range imagesOf(result.Baseline) {
			delete(hasLogin, image)
		}
	}
	names := slices.Sorted(maps.Keys(hasLogin))
	errs := make([]error, len(names))
	var group errgroup.Group
	const parallel = 16
	group.SetLimit(parallel)
	for i, name := range names {
		if image, err := images.Parse(name); err == nil { // another warning is for the rest
			group.Go(func() error {
				errs[i] = w.share().Client.FindImage(ctx, "oci://"+image.Repository, image.Version)
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in errs
	absent := map[string]bool{}
	var unchecked []int
	for i, err := range errs {
		// A registry may deny a private repository to those who cannot log in.
		mayBePrivate := errors.Is(err, fetch.ErrHidden) && hasLogin[names[i]]
		if errors.Is(err, fetch.ErrNotFound) && !mayBePrivate {
			absent[names[i]] = true
		} else if err != nil {
			unchecked = append(unchecked, i)
		}
	}
	if len(unchecked) > 0 {
		first := unchecked[0]
		w.note("%s could not be checked, such as %s: %v", english.Plural(len(unchecked), "image", ""), names[first],
			errs[first])
	}
	return absent
}
