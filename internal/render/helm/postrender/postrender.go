// Package postrender turns the text that a chart printed into objects, as Helm
// and helm-controller's post-renderers do between them. Those parse and print
// the text several times over; here a document is parsed once unless the
// release has Kustomize post-renderers or the document is unusual.
package postrender

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/render/kustomize"
)

// A Strategy says what the post-renderers see of the hooks.
type Strategy string

// The values of spec.postRenderStrategy.
const (
	Combined Strategy = "combined"
	Separate Strategy = "separate"
	NoHooks  Strategy = "nohooks"
)

// Options describe the post-rendering of one release.
type Options struct {
	// Helm3 splits and merges documents as Helm 3 does, which implies NoHooks.
	Helm3          bool
	Strategy       Strategy
	Kustomizations []kustomize.Spec
	// Labels and Annotations are set last, on top-level metadata.
	Labels, Annotations map[string]string
	// ClusterScoped knows the built-in kinds that have no namespace.
	ClusterScoped func(apiVersion, kind string) bool `json:"-"`
}

// A Document is one object. The caller owns its content.
type Document struct {
	// Template is the file that printed it.
	Template string
	Content  map[string]any
	// Events holds the events of a hook, and is nil for any other object.
	Events []string
}

// An Error is a failure in the output of one template.
type Error struct {
	Template string
	Err      error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.Template, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A PatchError is the failure of the Kustomization with the given index.
type PatchError struct {
	Index int
	Err   error
}

func (e *PatchError) Error() string { return fmt.Sprintf("postRenderers[%d]: %v", e.Index, e.Err) }
func (e *PatchError) Unwrap() error { return e.Err }

// Run returns the objects in the rendered files, in Helm's order of
// installation. An object that names an unknown hook is dropped.
func Run(ctx context.Context, files map[string]string, o Options) ([]Document, error) {
	var texts []text
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			texts = append(texts, split(name, files[name], o.Helm3)...)
		}
	}
	var hooks []Document
	if o.Helm3 || o.Strategy != Combined {
		var hookTexts []text
		var err error
		texts, hookTexts, hooks, err = separate(texts)
		if err != nil {
			return nil, err
		}
		if !o.Helm3 && o.Strategy == Separate {
			hooks, err = o.process(ctx, hookTexts)
			if err != nil {
				return nil, err
			}
		}
	}
	docs, err := o.process(ctx, texts)
	if err != nil {
		return nil, err
	}
	if !o.Helm3 {
		docs = markHooks(docs)
	}
	docs = append(docs, markHooks(hooks)...)
	slices.SortStableFunc(docs, func(a, b Document) int { return compareKinds(a.Kind(), b.Kind()) })
	return docs, nil
}

// process sends one stream through the post-renderers.
func (o Options) process(ctx context.Context, texts []text) ([]Document, error) {
	var docs []Document
	// Only where Helm 4 splits the hooks off does it pass over an empty stream (hr-post-renderer-empty-output).
	runs := len(texts) > 0 || o.Helm3 || o.Strategy == Combined
	if len(o.Kustomizations) > 0 && runs {
		var err error
		docs, err = o.patch(ctx, texts)
		if err != nil {
			return nil, err
		}
	} else {
		for _, t := range texts {
			found, err := o.decode(t)
			if err != nil {
				return nil, t.fail(err)
			}
			docs = append(docs, found...)
		}
	}
	if err := o.checkDistinct(docs); err != nil {
		return nil, err
	}
	for _, d := range docs {
		err := cmp.Or(SetMetadata(d.Content, "labels", o.Labels), SetMetadata(d.Content, "annotations", o.Annotations))
		if err != nil {
			return nil, &Error{d.Template, err}
		}
	}
	return docs, nil
}

// Flatten replaces each document that has a field items by those, as Helm's client does whatever the
// kind (hr-object-with-items). Beside an error it returns the rest.
func Flatten(docs []Document) (flat []Document, err error) {
	for _, d := range docs {
		value, isList := d.Content["items"]
		if !isList {
			flat = append(flat, d)
			continue
		}
		items, ok := value.([]any)
		if !ok && value != nil {
			items = []any{nil}
		}
		for _, item := range items {
			content, isObject := item.(map[string]any)
			if !isObject {
				err = &Error{d.Template, fmt.Errorf("unable to decode %s %s: an item is not an object", d.Kind(), d.Name())}
				continue
			}
			flat = append(flat, Document{Template: d.Template, Content: content, Events: d.Events})
		}
	}
	return flat, err
}

// checkDistinct refuses what kustomize takes for one object twice.
func (o Options) checkDistinct(docs []Document) error {
	type identity struct {
		apiVersion string
		manifest.ID
	}
	seen := make(map[identity]string, len(docs))
	for _, d := range docs {
		apiVersion := d.APIVersion()
		namespace := manifest.Field[string](d.Content, "metadata", "namespace")
		named := manifest.KindOf(apiVersion, d.Kind()).Named(namespace, d.Name())
		id := identity{apiVersion, named}
		if id.Namespace == "default" || id.Namespace != "" && o.ClusterScoped(apiVersion, id.Kind) {
			id.Namespace = ""
		}
		if first, taken := seen[id]; taken && id.Name != "" {
			return &Error{d.Template,
				fmt.Errorf("may not add resource with an already registered id: %s is also rendered by %s", named, first)}
		}
		seen[id] = d.Template
	}
	return nil
}

// SetMetadata lays entries over the "labels" or "annotations" of an object.
func SetMetadata(content map[string]any, field string, entries map[string]string) error {
	if len(entries) == 0 {
		return nil
	}
	metadata := manifest.Field[map[string]any](content, "metadata")
	if metadata == nil {
		return fmt.Errorf("%s has no metadata", manifest.Field[string](content, "kind"))
	}
	existing, isMap := metadata[field].(map[string]any)
	if !isMap {
		if metadata[field] != nil {
			return fmt.Errorf("metadata.%s must be a map", field)
		}
		existing = make(map[string]any, len(entries))
		metadata[field] = existing
	}
	for key, value := range entries {
		existing[key] = value
	}
	return nil
}

// APIVersion returns apiVersion.
func (d Document) APIVersion() string { return manifest.Field[string](d.Content, "apiVersion") }

// Kind returns kind.
func (d Document) Kind() string { return manifest.Field[string](d.Content, "kind") }

// Name returns metadata.name.
func (d Document) Name() string { return manifest.Field[string](d.Content, "metadata", "name") }
