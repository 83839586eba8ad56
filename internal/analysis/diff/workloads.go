package diff

import (
	"maps"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/simulate"
)

// rolls reports whether an object replaces its pods when their template changes.
func rolls(o *manifest.Object) bool {
	if o.ID.Group != "apps" || !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, o.ID.Kind) {
		return false
	}
	spec := o.Content()["spec"]
	return !manifest.Field[bool](spec, "paused") && manifest.Field[string](spec, "updateStrategy", "type") != "OnDelete" &&
		manifest.Field[any](spec, "replicas") != int64(0)
}

// restarts looks at the template as it is sent, with the labels and checksums that are not shown.
func restarts(e simulate.Effect) bool {
	return e.Type == simulate.Updated && rolls(e.After) && !manifest.SameField(e.Before, e.After, "spec", "template")
}

// findReloads notes the workloads that ask Reloader for a restart when a ConfigMap or Secret of theirs changes.
func (c *comparison) findReloads() {
	const annotation = "reloader.stakater.com/"
	changed := slices.DeleteFunc(slices.Clone(c.pairs), func(p pair) bool {
		return !p.both() || p.renamed() || !isConfig(p.after.ID) || equal(p.before.Data(), p.after.Data()) ||
			c.effectOn[p.after.key()].Type == ""
	})
	if len(changed) == 0 {
		return
	}
	all, _ := items(c.Is)
	for _, it := range all {
		if it.ID.Group != "apps" || !strings.Contains(it.JSON(), annotation) || !rolls(it.Object) ||
			len(c.Was.Store.Claims(it.key())) == 0 {
			continue
		}
		template, asked := manifest.Field[map[string]any](it.Content(), "spec", "template"), it.Annotations()
		maps.Copy(asked, manifest.Strings(template, "metadata", "annotations"))
		if slices.ContainsFunc(changed, func(p pair) bool {
			config, kind := p.after.ID, strings.ToLower(p.after.ID.Kind)+"."
			automatic := asked[annotation+"auto"] == "true" || asked[kind+annotation+"auto"] == "true"
			return c.kept(p) && config.Namespace == it.ID.Namespace && p.after.owner.Target == it.owner.Target &&
				(automatic && refersTo(template["spec"], config) ||
					slices.Contains(strings.Split(asked[kind+annotation+"reload"], ","), config.Name))
		}) {
			c.note(NoteRestart, c.finding(c.name(it.Object), it.owner, "would restart", ""))
		}
	}
}

// refersTo reports whether a part of a pod's spec uses a ConfigMap or Secret.
func refersTo(part any, config manifest.ID) bool {
	switch part := part.(type) {
	case []any:
		return slices.ContainsFunc(part, func(item any) bool { return refersTo(item, config) })
	case map[string]any:
		for key, value := range part {
			named := manifest.Field[string](value, "name") == config.Name ||
				manifest.Field[string](value, "secretName") == config.Name
			if named && strings.HasPrefix(strings.ToLower(key), strings.ToLower(config.Kind)) || refersTo(value, config) {
				return true
			}
		}
	}
	return false
}
