package lint

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/scheduler"
)

// An object is one with its owner, which is nil in a [world].
type object struct {
	*manifest.Object
	unit *scheduler.Unit

	// These depend on the object alone, and are worked out when first asked for.
	masked     *manifest.Object
	references []reference.Reference
	listed     bool
}

// shown returns the object as it may be printed. A rule that quotes a field reads it there.
func (o *object) shown() *manifest.Object {
	if o.masked == nil {
		o.masked = redact.Object(o.Object)
	}
	return o.masked
}

// find returns the values at a path, which is written as in the table of references.
func (o *object) find(path string) []reference.Value {
	return reference.Value{Value: o.shown().Content()}.Find(path)
}

// unknown reports whether a part of a text is a placeholder or a secret.
func unknown(text string) bool { return placeholder.In(text) || strings.Contains(text, redact.Mask) }

// References returns the places where an object names others, by the built-in table.
func References(o *manifest.Object) []reference.Reference {
	return slices.DeleteFunc(builtInTable().Of(o), func(r reference.Reference) bool { return r.Selector != nil || r.Joined })
}

var builtInTable = sync.OnceValue(func() *reference.Table { return reference.NewTable(nil) })

var builtInReferences = manifest.Derive(func(o *manifest.Object) []reference.Reference {
	return knownOf(builtInTable(), o)
})

// knownOf returns the references of an object, but for those whose target is not known.
func knownOf(table *reference.Table, o *manifest.Object) []reference.Reference {
	return slices.DeleteFunc(table.Of(o), func(r reference.Reference) bool {
		selects := r.Selector != nil && unknown(r.Selector.String()+strings.Join(r.Namespaces, ""))
		return selects || unknown(r.Target.NamespacedName())
	})
}

// references yields those of all objects, but for the ones whose target is not known.
func (c *Cluster) references() iter.Seq2[*object, reference.Reference] {
	return func(yield func(*object, reference.Reference) bool) {
		for _, o := range c.objects {
			for _, r := range c.referencesOf(o) {
				if !yield(o, r) {
					return
				}
			}
		}
	}
}

func (c *Cluster) referencesOf(o *object) []reference.Reference {
	switch {
	case o.listed:
	case len(c.linter.References[c.Name]) > 0:
		o.references = knownOf(c.table(), o.shown())
	default:
		o.references = builtInReferences(o.shown())
	}
	o.listed = true
	return o.references
}

// findWorkloads returns the objects that are pods or have a template for some.
func (c *Cluster) findWorkloads() []*object {
	return slices.DeleteFunc(slices.Clone(c.objects), func(o *object) bool { return o.pod() == nil })
}

// pod returns the pod or the template of a workload as it may be printed, or nil.
func (o *object) pod() *reference.Pod {
	if !reference.IsWorkload(o.ID) {
		return nil
	}
	return podOf(o.shown())
}

var podOf = manifest.Derive(func(o *manifest.Object) *reference.Pod {
	if pod, ok := reference.PodOf(o); ok {
		return &pod
	}
	return nil
})

// ofPod returns a function that works out something of a workload's pod once, for all runs that have that object.
func ofPod[T any](compute func(reference.Pod) T) func(*object) T {
	derived := manifest.Derive(func(o *manifest.Object) T { return compute(*podOf(o)) })
	return func(o *object) T { return derived(o.shown()) }
}
