package stream

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"flate/internal/analysis/locate"
	"flate/internal/manifest"
	"flate/internal/scheduler"
	"flate/internal/simulate"
)

// An Item is an object as one owner applies it.
type Item struct {
	Object *manifest.Object `json:"-"`
	// Cluster is set where there are several, and Target for an object that is applied through a kubeConfig.
	Cluster string      `json:"cluster,omitempty"`
	Owner   manifest.ID `json:"owner"`
	Target  string      `json:"target,omitempty"`
	// File and Line are the place to edit. File is relative to the root of the repository, or to that of Source.
	File   string      `json:"file,omitempty"`
	Line   int         `json:"line,omitempty"`
	Source manifest.ID `json:"source,omitzero"`
}

// Options say which objects become items.
type Options struct {
	Keep func(owner *scheduler.Unit, o *manifest.Object) bool
	// Target, if set, chooses a kubeConfig as "namespace/name", or with "hub" none.
	Target string
	// Locate finds each object's file and line, which takes reading the sources again.
	Locate bool
}

// Items returns the objects that Flux would apply, in the order of their owners.
func Items(result *simulate.Result, options Options) (items []Item) {
	for _, c := range result.Clusters {
		finder := locate.New(c.Result, result.Checkout.Tree())
		for owner, o := range c.Applied() {
			if !options.Keep(owner, o) || options.Target != "" && options.Target != targetOf(owner) {
				continue
			}
			item := Item{Object: o, Owner: owner.ID, Target: owner.Target}
			if len(result.Clusters) > 1 {
				item.Cluster = c.Name
			}
			if options.Locate {
				at := finder.Field(owner.ID, o, "")
				item.File, item.Line, item.Source = at.File, at.Line, at.Source
			}
			items = append(items, item)
		}
	}
	return items
}

// CheckTarget returns an error if a target is named, and nothing is applied to it.
func CheckTarget(result *simulate.Result, target string) error {
	if target == "" {
		return nil
	}
	var targets []string
	for _, c := range result.Clusters {
		for owner := range c.Applied() {
			if !slices.Contains(targets, targetOf(owner)) {
				targets = append(targets, targetOf(owner))
			}
		}
	}
	if slices.Contains(targets, target) {
		return nil
	}
	known := strings.Join(targets, ", ")
	return fmt.Errorf("nothing is applied to %s\n  hint: the targets are %s", target, known)
}

func targetOf(owner *scheduler.Unit) string { return cmp.Or(owner.Target, "hub") }
