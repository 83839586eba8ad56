package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/apiserver/kinds"
	"flate/internal/controllers/operator"
	"flate/internal/manifest"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

var serviceKind = manifest.GroupKind{Kind: "Service"}

// danglingReference finds the names of the table of references that nothing has, and the keys that their targets lack.
func danglingReference(c *Cluster) {
	absences := absences{Cluster: c, known: map[absenceKey]absence{}}
	for o, r := range c.references() {
		if r.Selector != nil || r.Optional || r.Row.Unchecked {
			continue
		}
		if target := c.world(o).target(r); target != nil && (!target.Deleted || o.IsHook()) {
			for _, key := range r.Keys {
				c.checkKey(o, key, target, "")
			}
			continue
		}
		a := absences.of(o, r)
		isOwn := r.Row.Required || a.removed || c.isEditable(o, r.Target.Name)
		if a.isMistake && isOwn && !isToldName(o, r.Target) && !isBound(o, r.Target) {
			message := fmt.Sprintf("it needs %s, which nothing provides or promises", r.Target)
			c.warnOnce(o, r.Field, message, withEffect(a.hint, r.Row.Effect))
		}
	}
	for _, o := range c.workloads() {
		for _, mount := range fileMounts(o) {
			c.checkSubPath(o, mount.subPath, mount.source)
		}
	}
}

// target returns the object that a reference names, or nil.
func (w *world) target(r reference.Reference) *object {
	name := r.Target.Name
	if !r.Joined {
		return w.get(r.Target)
	}
	for i := range name {
		if name[i] != '-' || i == 0 {
			continue
		}
		if o := w.get(r.Target.GroupKind().Named(name[:i], name[i+1:])); o != nil {
			return o
		}
	}
	return nil
}

// An absence is the judgement on an object that is named and not there.
type absence struct {
	isMistake bool
	// removed tells that the baseline of a merge has it.
	removed bool
	hint    string
}

type absenceKey struct {
	store.Key
	row *reference.Row
}

// absences judges each once, however many name it.
type absences struct {
	*Cluster
	known map[absenceKey]absence
}

func (c absences) of(o *object, r reference.Reference) absence {
	key := absenceKey{store.Key{Target: o.unit.Target, ID: r.Target}, r.Row}
	a, known := c.known[key]
	if !known {
		a = c.judge(o, r)
		c.known[key] = a
	}
	return a
}

func (c absences) judge(o *object, r reference.Reference) absence {
	w, id := c.world(o), r.Target
	if r.Joined {
		id.Namespace = ""
	}
	if r.Row.Excepts(id.Name) || w.unnamed[id.Kind] || c.madeAtRunTime(o, id) {
		return absence{}
	}
	hint, e := w.suspect(r)
	a := absence{hint: cmp.Or(hint, "add it to the tree or, if it is made elsewhere, to --cluster-state")}
	if c.Before != nil {
		claims := c.Before.Store.Claims(store.Key{Target: o.unit.Target, ID: id})
		a.removed = len(claims) > 0 && !claims[0].Owner.IsZero()
		if a.removed {
			a.hint, e = withEffect(hint, "this change removes what it needs"), nearName
		}
	}
	switch {
	case w.mayHold(id.Namespace, e):
	case a.removed:
		a.isMistake = true
	case id.Namespace != "" && w.operated(id.Namespace, id.Name) && e < nearName:
	case e > noEvidence:
		a.isMistake = r.Row.Required || e == nearName || !c.isPlatform(id.Namespace) || !id.Is(manifest.ServiceAccount)
	case r.Row.Class:
		a.isMistake = len(w.byKind[id.Kind]) > 0 && !w.operated("", id.Name) && !w.namesRelease(id.Name)
	default:
		a.isMistake = r.Row.Required || c.managesKind(o, id) && (id.IsFlux() || !c.isPlatform(id.Namespace))
	}
	return a
}

// suspect looks for what a reference was meant to name.
func (w *world) suspect(r reference.Reference) (hint string, e evidence) {
	id := r.Target
	if r.Joined {
		var names []string
		for _, o := range w.byKind[id.Kind] {
			shown := redact.ID(o.Object)
			names = append(names, shown.Namespace+"-"+shown.Name)
			if shown.Name == id.Name && !unknown(shown.Namespace) {
				return fmt.Sprintf("write its namespace first: %s-%s", shown.Namespace, id.Name), elsewhere
			}
		}
		if hint := didYouMean(id.Name, names); hint != "" {
			return hint, nearName
		}
		return "", noEvidence
	}
	for _, kind := range r.Row.To {
		if other := w.get(kind.Named(id.Namespace, id.Name)); other != nil && kind.Kind != id.Kind {
			return fmt.Sprintf("there is one of that name of another kind: did you mean kind: %s?", kind.Kind), nearName
		}
	}
	if hook := w.get(id); hook != nil {
		return "the one of that name is a hook, which Helm deletes once it has run", nearName
	}
	if near := w.nearName(id); near != "" {
		return fmt.Sprintf("did you mean %q?", near), nearName
	}
	if other := w.get(id.GroupKind().Named("", id.Name)); other != nil {
		return fmt.Sprintf("there is one of that name in namespace %q", redact.ID(other.Object).Namespace), elsewhere
	}
	return "", noEvidence
}

// managesKind reports whether the tree has the objects of a kind: it is served without a guess, or some are there.
func (c *Cluster) managesKind(o *object, id manifest.ID) bool {
	isBuiltIn := !strings.Contains(id.Group, ".") || strings.HasSuffix(id.Group, "authorization.k8s.io")
	if len(c.world(o).byKind[id.Kind]) > 0 || id.IsFlux() || isBuiltIn && id.Kind != "Middleware" {
		return true
	}
	return kinds.Definition(c.Store.Reader(manifest.ID{}).In(o.unit.Target), id.GroupKind()) != nil
}

// namesRelease reports whether a name starts with that of a release, whose controller may create a class.
func (w *world) namesRelease(name string) bool {
	first, _, _ := strings.Cut(name, "-")
	return slices.ContainsFunc(w.byKind[manifest.HelmRelease.Kind], func(o *object) bool {
		return hasWord(strings.ReplaceAll(o.ID.Name, "-", " "), first)
	})
}

// madeAtRunTime reports whether Kubernetes, Flux or an operator that copies objects makes id, or does without it.
func (c *Cluster) madeAtRunTime(o *object, id manifest.ID) bool {
	w := c.world(o)
	switch id.Kind {
	case manifest.ServiceAccount.Kind:
		return id.Namespace == c.Facts.Namespace &&
			(strings.HasSuffix(id.Name, "-controller") || id.Name == "source-watcher" || id.Name == "flux-operator")
	case serviceKind.Kind:
		ofFlux := []string{"webhook-receiver", "notification-controller", "source-controller", "flux-operator"}
		return id.Namespace == c.Facts.Namespace && slices.Contains(ofFlux, id.Name) ||
			slices.Contains([]string{"default/kubernetes", "kube-system/kube-dns"}, id.NamespacedName())
	case manifest.Claim.Kind:
		return slices.ContainsFunc(phrases(id.Name), func(name string) bool {
			return strings.Contains(id.Name, "-"+name+"-") &&
				w.get(manifest.ID{Kind: "StatefulSet", Namespace: id.Namespace, Name: name}) != nil
		})
	case "StorageClass":
		return slices.ContainsFunc(w.byKind["PersistentVolume"], func(volume *object) bool {
			return manifest.Field[string](volume.Content(), "spec", "storageClassName") == id.Name
		})
	case manifest.Secret.Kind, manifest.ConfigMap.Kind:
		mayBeCopy := len(w.named(id.Kind, id.Name))+len(w.byKind["Bundle"])+len(w.byKind["ClusterExternalSecret"]) > 0
		return mayBeCopy && !c.Facts.Strict && operator.Copied(c.Store.Reader(manifest.ID{}).In(o.unit.Target), id)
	}
	return false
}

// isBound reports whether a claim names its volume, so that its class is only a label.
func isBound(o *object, id manifest.ID) bool {
	return id.Kind == "StorageClass" && manifest.Field[string](o.Content(), "spec", "volumeName") != ""
}

// isToldName reports whether a program beside an object is given the name of a Secret or ConfigMap.
// Charts make their webhooks' certificates in that way.
func isToldName(o *object, id manifest.ID) bool {
	if !id.Is(manifest.Secret) && !id.Is(manifest.ConfigMap) {
		return false
	}
	const mostSiblings = 500
	told := regexp.MustCompile(`(?:"args":|"command":|"resourceNames":)\[[^\]]*["=]` + regexp.QuoteMeta(id.Name) + `"`)
	return len(o.unit.Children) <= mostSiblings && slices.ContainsFunc(o.unit.Children, func(sibling *manifest.Object) bool {
		return sibling.Defines == nil && strings.Contains(sibling.JSON(), id.Name) && told.MatchString(sibling.JSON())
	})
}
