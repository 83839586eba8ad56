package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"flate/internal/manifest"
	"flate/internal/render/helm/postrender"
)

// The metadata with which Helm marks what a release owns.
const (
	ManagedByLabel             = "app.kubernetes.io/managed-by"
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// collect sorts the documents into the steps of an install or an upgrade.
func (in *install) collect(docs []postrender.Document, seeded func(postrender.Document) bool) *Failure {
	var hooks []postrender.Document
	var result Result
	add := func(d postrender.Document, groups ...*[]*manifest.Object) *Failure {
		err := checkMetadata(d.Content)
		if err == nil && d.Events == nil {
			err = errors.Join(in.checkOneName(d), in.own(d.Content))
		}
		var o *manifest.Object
		placed := manifest.Field[string](d.Content, "metadata", "namespace") != ""
		if err == nil {
			o, err = in.object(d)
		}
		if err != nil && in.Lenient {
			return nil
		}
		if err != nil {
			return outputFailure(&postrender.Error{Template: d.Template, Err: err})
		}
		o.Seeded, o.Deleted = seeded(d), d.DeletedOnSuccess()
		if !placed && o.ID.Namespace != "" {
			in.result.Unplaced = append(in.result.Unplaced, o.ID)
		}
		for _, group := range groups {
			*group = append(*group, o)
		}
		return nil
	}
	docs, err := postrender.Flatten(docs)
	if err != nil && !in.Lenient {
		return outputFailure(err)
	}
	for _, d := range docs {
		if d.Events != nil {
			hooks = append(hooks, d)
		} else if failure := add(d, &result.Objects); failure != nil {
			return failure
		}
	}
	slices.SortStableFunc(hooks, postrender.CompareHooks)
	steps := map[string]*[]*manifest.Object{
		"pre-" + in.verb(): &result.Pre, "post-" + in.verb(): &result.Post, postrender.Test: &result.Tests,
	}
	for _, d := range hooks {
		var groups []*[]*manifest.Object
		for _, event := range d.Events {
			if step := steps[event]; step != nil && !slices.Contains(groups, step) && in.runs(event) {
				groups = append(groups, step)
			}
		}
		runs := len(groups) > 0
		if slices.ContainsFunc(d.Events, func(event string) bool { return slices.Contains(laterEvents, event) }) {
			groups = append(groups, &result.Later)
		}
		if len(groups) == 0 {
			continue
		}
		if failure := add(d, groups...); failure != nil && runs { // Helm reads a hook only when it runs
			return failure
		}
	}
	in.result.Pre, in.result.Objects = result.Pre, result.Objects
	in.result.Post, in.result.Tests, in.result.Later = result.Post, result.Tests, result.Later
	return nil
}

var laterEvents = []string{"pre-delete", "post-delete", "pre-rollback", "post-rollback", postrender.Test}

// HooksFor returns those of hooks that run at an event.
func HooksFor(event string, hooks []*manifest.Object) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(hooks), func(o *manifest.Object) bool {
		events, _ := postrender.Events(o.Content())
		return !slices.Contains(events, event)
	})
}

func (in *install) runs(event string) bool {
	if event == postrender.Test {
		return in.RunTests
	}
	return !in.SkipHooks
}

// checkOneName refuses what Helm 4 does in an object that is no hook (hr-name-and-generate-name).
func (in *install) checkOneName(d postrender.Document) error {
	if !in.PostRender.Helm3 && d.Name() != "" && manifest.Field[string](d.Content, "metadata", "generateName") != "" {
		return errors.New("metadata.name and metadata.generateName cannot both be set")
	}
	return nil
}

// own adds Helm's metadata, which turns null labels and annotations into empty ones.
func (in *install) own(content map[string]any) error {
	for _, field := range []string{"labels", "annotations"} {
		entries := manifest.Field[map[string]any](content, "metadata", field)
		for key, value := range entries {
			if value == nil {
				entries[key] = ""
			}
		}
	}
	return errors.Join(
		postrender.SetMetadata(content, "labels", map[string]string{ManagedByLabel: "Helm"}),
		postrender.SetMetadata(content, "annotations", map[string]string{
			ReleaseNameAnnotation: in.Name, ReleaseNamespaceAnnotation: in.Namespace,
		}),
	)
}

// object defaults the namespace. A custom kind may turn out to be
// cluster-scoped, and then loses it when it is applied.
func (in *install) object(d postrender.Document) (*manifest.Object, error) {
	metadata := manifest.Field[map[string]any](d.Content, "metadata")
	if in.PostRender.ClusterScoped(d.APIVersion(), d.Kind()) {
		delete(metadata, "namespace")
	} else if manifest.Field[string](metadata, "namespace") == "" {
		metadata["namespace"] = cmp.Or(in.Place, in.Namespace)
	}
	if d.Name() == "" { // a hook that skips the post-renderers may ask the server for a name
		metadata["name"] = manifest.Field[string](metadata, "generateName") + "xxxxx"
	}
	o, err := manifest.New(d.Content)
	if err == nil {
		o.Origin.Template = d.Template
	}
	return o, err
}

func checkType(content map[string]any) error {
	for _, field := range []string{"apiVersion", "kind"} {
		if manifest.Field[string](content, field) == "" {
			return fmt.Errorf("error validating data: %s not set", field)
		}
	}
	return nil
}

// checkMetadata refuses what Helm's Kubernetes client cannot decode.
func checkMetadata(content map[string]any) error {
	if err := checkType(content); err != nil {
		return err
	}
	metadata := manifest.Field[map[string]any](content, "metadata")
	if !onlyNames(metadata) {
		text, err := json.Marshal(metadata)
		if err == nil {
			err = kjson.Unmarshal(text, new(metav1.ObjectMeta))
		}
		if err != nil {
			return fmt.Errorf("unable to decode %s %v: %w", content["kind"], metadata["name"], err)
		}
	}
	if manifest.Field[string](metadata, "name") == "" && manifest.Field[string](metadata, "generateName") == "" {
		return fmt.Errorf("missing metadata.name in an object of kind %s", content["kind"])
	}
	return nil
}

// onlyNames reports whether metadata is of the usual, plainly valid sort.
func onlyNames(metadata map[string]any) bool {
	for key, value := range metadata {
		_, isString := value.(string)
		entries, isMap := value.(map[string]any)
		for _, entry := range entries {
			if _, ok := entry.(string); !ok {
				return false
			}
		}
		isName := isString && (key == "name" || key == "namespace")
		isTable := isMap && (key == "labels" || key == "annotations")
		if !isName && !isTable {
			return false
		}
	}
	return true
}
