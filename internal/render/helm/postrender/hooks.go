package postrender

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"flate/internal/manifest"
)

// Some of the events at which hooks run.
const (
	PreInstall  = "pre-install"
	PostInstall = "post-install"
	Test        = "test"
)

const (
	hookAnnotation   = "helm.sh/hook"
	weightAnnotation = "helm.sh/hook-weight"
	deleteAnnotation = "helm.sh/hook-delete-policy"
)

// Events returns those of a hook, or nil, and whether Helm knows them all.
func Events(content map[string]any) (names []string, known bool) {
	value, isHook := manifest.Field[map[string]any](content, "metadata", "annotations")[hookAnnotation]
	if !isHook {
		return nil, true
	}
	for name := range strings.SplitSeq(fmt.Sprint(value), ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		switch name {
		case "test-success":
			names = append(names, Test)
		case PreInstall, PostInstall, Test, "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback",
			"post-rollback":
			names = append(names, name)
		default:
			return nil, false
		}
	}
	return names, true
}

// DeletedOnSuccess reports whether the document is a hook that Helm deletes once it has run. It never deletes a CRD.
func (d Document) DeletedOnSuccess() bool {
	policies := manifest.Field[string](d.Content, "metadata", "annotations", deleteAnnotation)
	return d.Events != nil && d.Kind() != manifest.CRD.Kind && strings.Contains(strings.ToLower(policies), "hook-succeeded")
}

func markHooks(docs []Document) []Document {
	kept := docs[:0]
	for _, d := range docs {
		var known bool
		d.Events, known = Events(d.Content)
		if known {
			kept = append(kept, d)
		}
	}
	return kept
}

// separate takes the hooks out before post-rendering, and returns them both as
// text and as Helm reads them.
func separate(all []text) (rest, hookTexts []text, hooks []Document, err error) {
	for _, t := range all {
		if !strings.Contains(t.body, hookAnnotation) {
			rest = append(rest, t)
			continue
		}
		content, err := decodePlain(strings.TrimSuffix(t.body, "\n") + "\n")
		if err != nil {
			return nil, nil, nil, t.fail(err)
		}
		switch names, known := Events(content); {
		case !known:
		case names == nil:
			rest = append(rest, t)
		default:
			hookTexts, hooks = append(hookTexts, t), append(hooks, Document{Template: t.template, Content: content})
		}
	}
	return rest, hookTexts, hooks, nil
}

// CompareHooks orders the hooks of one event: by weight, then by name.
func CompareHooks(a, b Document) int {
	weight := func(d Document) int {
		// A malformed weight is 0.
		n, _ := strconv.Atoi(manifest.Field[string](d.Content, "metadata", "annotations", weightAnnotation))
		return n
	}
	return cmp.Or(cmp.Compare(weight(a), weight(b)), strings.Compare(a.Name(), b.Name()))
}

// compareKinds is Helm's order of installation. Kinds that it does not list
// come last, by name.
func compareKinds(a, b string) int {
	rank := func(kind string) uint { return uint(slices.Index(releaseutil.InstallOrder, kind)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
}
