package pin

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	sources "flate/internal/controllers/source"
	"flate/internal/fetch"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// SurveyOf returns what a run resolved. inScope reports whether the run would have found a cluster, if that still exists.
func SurveyOf(result *simulate.Result, inScope func(cluster string) bool) *Survey {
	whole := map[string]bool{}
	survey := &Survey{Covers: func(cluster string) bool {
		isWhole, ran := whole[cluster]
		return isWhole || !ran && inScope(cluster)
	}}
	result = result.Unmasked()
	mask := result.Secrets().Text
	for _, c := range result.Clusters {
		failures := Unfetched(c)
		survey.Clusters = append(survey.Clusters, c.Path)
		survey.Failures = append(survey.Failures, failures...)
		whole[c.Path] = failures == nil && c.Verdict() == simulate.Green
		for _, u := range c.Units {
			user := userOf(c, u)
			for _, trace := range c.Fetched(u.ID) {
				answers := trace.Answers().Concealed(mask)
				for _, ref := range slices.SortedFunc(maps.Keys(answers), fetch.Reference.Compare) {
					survey.Uses = append(survey.Uses, Use{User: user, Reference: ref, Resolution: answers[ref]})
				}
			}
			if hold, ok := u.Detail.(*sources.Hold); ok {
				survey.Uses = append(survey.Uses, Use{
					User: user, Reference: hold.Reference.Concealed(mask), Resolution: fetch.Resolution{Digest: hold.Revision},
					Holder: hold.Holder(), Displaces: hold.Displaces.Concealed(mask),
				})
			}
		}
	}
	return survey
}

// userOf names a HelmRelease rather than the HelmChart that it makes for itself.
func userOf(c *simulate.Cluster, u *scheduler.Unit) User {
	if u.Object.Role == manifest.Internal && !u.Parent.IsZero() {
		u = c.Unit(u.Parent)
	}
	return User{c.Path, redact.ID(u.Object)}
}

// Unfetched returns an error for each reference that a cluster needed and could not fetch.
func Unfetched(c *simulate.Cluster) (all []error) {
	c = c.Unmasked()
	mask := c.Secrets().Text
	for _, u := range c.Units {
		for _, trace := range c.Fetched(u.ID) {
			failures := trace.Failures()
			for _, ref := range slices.SortedFunc(maps.Keys(failures), fetch.Reference.Compare) {
				all = append(all, errors.New(mask(fmt.Sprintf("%s: %s: %v", userOf(c, u), ref, failures[ref]))))
			}
		}
	}
	return all
}
