package lint

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"

	"flate/internal/analysis/locate"
	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/render/kustomize"
	"flate/internal/scheduler"
)

// A setting is a patch or an entry of images, with the unit that it acts in.
type setting struct {
	locate.Setting
	unit *scheduler.Unit
	// key is the same wherever one text is used: in a component, or handed by a parent to every child.
	key string
}

func (c *Cluster) findSettings() (found []setting) {
	for u := range c.Walk() {
		for _, s := range c.finder.Settings(u) {
			key := s.File.String() + s.Field
			if s.File.File == "" {
				entry, _ := manifest.ValueAt(u.Object.Content(), s.Field)
				key = manifest.ScalarText(entry)
			}
			found = append(found, setting{s, u, key})
		}
	}
	return found
}

func (l *Linter) findEffective() map[string]bool {
	keys := map[string]bool{}
	for _, c := range l.clusters {
		for _, s := range c.settings() {
			keys[s.key] = keys[s.key] || s.Matches
		}
	}
	return keys
}

// isIdle reports whether a setting, which asks for a name, is the user's and matches nothing wherever it is used.
func (c *Cluster) isIdle(s setting, name string) bool {
	if s.Matches || c.linter.effective()[s.key] || unknown(s.key) || s.File.File != "" && !s.File.Own() {
		return false
	}
	// A part of the Flux object that a secret went into is not quoted.
	if s.File.File == "" && len(redact.Field(s.unit.Object, manifest.PathKeys(s.unit.Object.Content(), s.Field)...)) > 0 {
		return false
	}
	// A component may be meant for a build that has not run.
	return !s.InComponent || name == "" || !c.linter.repository().isInUnreadFile(name)
}

func (c *Cluster) warnSetting(s setting, field, message, hint string) {
	d := diag.Diagnostic{Unit: s.unit.ID, Field: s.Field + field, Message: message, Hint: hint}
	if s.File.File != "" {
		at := s.At(field)
		d.File, d.Line = at.File, at.Line
	}
	c.raise(d)
}

// unmatchedPatch finds the patches whose target selects nothing.
func unmatchedPatch(c *Cluster) {
	for _, s := range c.settings() {
		if s.Target == nil || !c.isIdle(s, s.Target.Name) || c.awaitsBootstrap(s) {
			continue
		}
		hint := explainTarget(s)
		// A patch for all objects of a kind is a default, which may wait for the first of them.
		if hint != "" || s.Target.Name != "" || asksForMark(s.Target.LabelSelector) ||
			asksForMark(s.Target.AnnotationSelector) {
			message := "the target of a patch matches nothing: " + describeTarget(s.Target)
			c.warnSetting(s, ".target", message, withEffect(hint, "the patch changes nothing"))
		}
	}
}

// awaitsBootstrap reports whether a patch is for the manifests that flux bootstrap has yet to write.
func (c *Cluster) awaitsBootstrap(s setting) bool {
	r, components := c.linter.repository(), path.Join(path.Dir(s.File.File), "gotk-components.yaml")
	return r.read[components] && !strings.Contains(r.text(components), "kind:")
}

func asksForMark(selector string) bool {
	parsed, err := labels.Parse(selector)
	return err == nil && !parsed.Matches(labels.Set{})
}

func describeTarget(t *types.Selector) string {
	var parts []string
	for _, part := range [][2]string{
		{"group", t.Group}, {"version", t.Version}, {"kind", t.Kind}, {"namespace", t.Namespace}, {"name", t.Name},
		{"labelSelector", t.LabelSelector}, {"annotationSelector", t.AnnotationSelector},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+": "+part[1])
		}
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// reachOf returns the objects that the settings of a unit act on, as they may be shown.
func reachOf(u *scheduler.Unit) (objects []*manifest.Object) {
	for _, o := range u.Children {
		if o.Role != manifest.Applied {
			continue
		}
		if detail, ok := u.Detail.(*kustomization.Detail); ok && detail.Built[o.ID] != nil {
			o = detail.Built[o.ID]
		}
		if len(o.Secrets) > 0 {
			o = redact.Object(o)
		}
		objects = append(objects, o)
	}
	return objects
}

// explainTarget looks for the one part of a target that keeps it from matching.
func explainTarget(s setting) string {
	objects := reachOf(s.unit)
	without := func(clear func(*types.Selector)) (found []*manifest.Object) {
		rest := *s.Target
		clear(&rest)
		target := kustomize.NewTarget(&rest)
		for _, o := range objects {
			if target.Selects(o) {
				found = append(found, o)
			}
		}
		return found
	}
	found := without(func(t *types.Selector) { t.Group, t.Version = "", "" })
	if len(found) > 0 && s.Target.Group+s.Target.Version != "" {
		return fmt.Sprintf("the apiVersion of %s is %s", found[0].ID, found[0].APIVersion)
	}
	found = without(func(t *types.Selector) { t.Namespace = "" })
	if len(found) > 0 && s.Target.Namespace != "" && s.Target.Name != "" {
		return "leave out the namespace, which the object does not have when the patch is applied"
	}
	renamed := without(func(t *types.Selector) { t.Name = "(.+-)?(" + t.Name + ")" })
	if len(renamed) > 0 && s.Target.Name != "" {
		return "a patch sees only the objects below its own file, before that gives them a prefix"
	}
	var names, kinds []string
	for _, o := range without(func(t *types.Selector) { t.Name = "" }) {
		names = append(names, o.ID.Name)
	}
	for _, o := range without(func(t *types.Selector) { t.Kind = "" }) {
		kinds = append(kinds, o.ID.Kind)
	}
	if hint := didYouMean(s.Target.Name, names); hint != "" {
		return hint
	}
	// Kinds such as OCIRepository and GitRepository are near, and no misspelling.
	if near := nearest(s.Target.Kind, kinds); near != "" && strings.EqualFold(near[:1], s.Target.Kind[:1]) {
		return didYouMean(s.Target.Kind, kinds)
	}
	return ""
}
