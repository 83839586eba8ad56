package recording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Review holds the keys of flate diff -o json that predict a merge.
type Review struct {
	Statuses []Status
	Dangers  []struct{ Code string }
	Effects  []struct {
		Object name
		Effect string
		Race   bool
	}
	Releases []struct {
		Namespace, Name string
		Actions         []string
		Hooks           []name
	}
}

type name struct{ Group, Kind, Namespace, Name string }

func (n name) String() string {
	return strings.TrimSuffix(n.Kind+"."+n.Group, ".") + " " + strings.TrimPrefix(n.Namespace+"/"+n.Name, "/")
}

// CompareReview compares what flate predicted. Where Flux races, any of its outcomes agrees if it is marked as a race.
func (w Want) CompareReview(r Review) []string {
	faults := w.CompareStatuses(r.Statuses)
	objects, releases, hooks, races := map[string]string{}, map[string]string{}, map[string]string{}, map[string]bool{}
	for _, e := range r.Effects {
		objects[e.Object.String()], races[e.Object.String()] = e.Effect, e.Race
	}
	for _, release := range r.Releases {
		var names []string
		for _, hook := range release.Hooks {
			names = append(names, hook.String())
		}
		key := release.Namespace + "/" + release.Name
		releases[key], hooks[key] = strings.Join(release.Actions, ", "), strings.Join(names, ", ")
	}
	faults = slices.Concat(faults, disagreements(w.Effects.Objects, objects),
		disagreements(w.Effects.Releases, releases), disagreements(w.Effects.Hooks, hooks))

	var objectLost, claimLost bool
	for key, outcomes := range w.Effects.Objects {
		if strings.Contains(outcomes, "|") && !races[key] {
			faults = append(faults, key+" is not marked as a race")
		}
		if strings.Contains(outcomes, "deleted") || strings.Contains(outcomes, "recreated") {
			objectLost, claimLost = true, claimLost || strings.HasPrefix(key, "PersistentVolumeClaim ")
		}
	}
	warned := slices.ContainsFunc(r.Dangers, func(d struct{ Code string }) bool { return d.Code == "data-loss" })
	if warned && !objectLost || !warned && claimLost {
		faults = append(faults, fmt.Sprintf("the danger data-loss is %v", warned))
	}
	return faults
}

func disagreements(want, got map[string]string) (faults []string) {
	either := maps.Clone(got)
	maps.Copy(either, want)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		outcomes, outcome := cmp.Or(want[key], "none"), cmp.Or(got[key], "none")
		if !slices.Contains(strings.Split(outcomes, " | "), outcome) {
			faults = append(faults, fmt.Sprintf("%s: %s; under Flux %s", key, outcome, outcomes))
		}
	}
	return faults
}
