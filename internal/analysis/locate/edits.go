package locate

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"

	"flate/internal/manifest"
	"flate/internal/render/kustomize"
)

// An edit is a setting of a layer that acts on one object.
type edit struct {
	what string
	// file is that of a patch which has one.
	file string
	at   func() Position
	// sets returns how much of a field's path it spells out.
	sets func(steps []manifest.Step) match
}

// An editor collects the edits of one layer.
type editor struct {
	*Finder
	*layer
	object *manifest.Object
	// ids holds every ID that the object has had: kustomize selects by any.
	ids   []manifest.ID
	found []edit
}

// edits returns what layers do to an object, in kustomize's order.
func (f *Finder) edits(layers []*layer, ids []manifest.ID, o *manifest.Object) (found []edit) {
	for _, l := range layers {
		e := editor{Finder: f, layer: l, object: o, ids: append(slices.Clip(ids), o.ID)}
		for i, patch := range l.PatchesStrategicMerge { //nolint:staticcheck // kustomize still reads it
			field := fmt.Sprintf("patchesStrategicMerge[%d]", i)
			if strings.Contains(string(patch), "\n") {
				e.patch(field, types.Patch{Patch: string(patch)})
			} else {
				e.patch(field, types.Patch{Path: string(patch)})
			}
		}
		for i, patch := range l.Patches {
			e.patch(fmt.Sprintf("patches[%d].patch", i), patch)
		}
		e.metadata()
		for i, patch := range l.PatchesJson6902 { //nolint:staticcheck // kustomize still reads it
			e.patch(fmt.Sprintf("patchesJson6902[%d].patch", i), patch)
		}
		e.workload()
		e.replacements()
		found = append(found, e.found...)
	}
	return found
}

// setting adds an edit that is one field of the layer, and that reaches the fields that accepts takes.
func (e *editor) setting(field string, accepts func(steps []manifest.Step) bool) {
	l := e.layer
	e.found = append(e.found, edit{
		what: field[:strings.IndexAny(field+"[", "[.")],
		at:   func() Position { return l.at(field) },
		sets: func(steps []manifest.Step) match {
			if len(steps) == 0 || !accepts(steps) {
				return match{}
			}
			return match{l.at(field), len(steps)}
		},
	})
}

func is(keys ...string) func([]manifest.Step) bool {
	return func(steps []manifest.Step) bool { return slices.Equal(keysOf(steps), keys) }
}

func (e *editor) metadata() {
	if e.Namespace != "" && e.object.ID.Is(manifest.Namespace) {
		e.setting("namespace", is("metadata", "name"))
	} else if e.Namespace != "" && e.object.ID.Namespace != "" {
		e.setting("namespace", is("metadata", "namespace"))
	}
	// The name is still best changed in the manifest.
	if e.NamePrefix != "" {
		e.setting("namePrefix", is())
	}
	if e.NameSuffix != "" {
		e.setting("nameSuffix", is())
	}
	pairs := func(field string, entries map[string]string, holders ...string) {
		if len(entries) == 0 {
			return
		}
		e.setting(field, func(steps []manifest.Step) bool {
			_, listed := entries[steps[len(steps)-1].Key]
			return listed && len(steps) > 1 && slices.Contains(holders, steps[len(steps)-2].Key)
		})
	}
	for i, label := range e.Labels {
		pairs(fmt.Sprintf("labels[%d].pairs", i), label.Pairs, "labels", "matchLabels", "selector")
	}
	pairs("commonLabels", e.CommonLabels, "labels", "matchLabels", "selector") //nolint:staticcheck // kustomize still reads it
	pairs("commonAnnotations", e.CommonAnnotations, "annotations")
}

func (e *editor) workload() {
	for i, replica := range e.Replicas {
		named := slices.ContainsFunc(e.ids, func(id manifest.ID) bool { return id.Name == replica.Name })
		if _, scales := manifest.ValueAt(e.object.Content(), "spec.replicas"); named && scales {
			e.setting(fmt.Sprintf("replicas[%d]", i), is("spec", "replicas"))
		}
	}
	for i, image := range e.Images {
		name := image.Name
		if image.NewName != "" {
			name = image.NewName
		}
		reference := regexp.MustCompile(`(^|"image":")` + regexp.QuoteMeta(name) + `([:@"]|$)`)
		if reference.MatchString(e.object.JSON()) {
			e.setting(fmt.Sprintf("images[%d]", i), func(steps []manifest.Step) bool {
				last := steps[len(steps)-1]
				return last.Key == "image" && reference.MatchString(manifest.ScalarText(last.Value))
			})
		}
	}
}

func (e *editor) replacements() {
	for i, replacement := range e.Replacements {
		for _, target := range replacement.Targets {
			if target == nil || target.Select == nil || !e.selected(target.Select) ||
				slices.ContainsFunc(target.Reject, e.selected) {
				continue
			}
			e.setting(fmt.Sprintf("replacements[%d]", i), func(steps []manifest.Step) bool {
				return slices.ContainsFunc(target.FieldPaths, func(fieldPath string) bool { return replaces(fieldPath, steps) })
			})
		}
	}
}

// fieldPathPart matches one step of a replacement's path, such as "spec", "[name=web]" or "0".
var fieldPathPart = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

func replaces(fieldPath string, steps []manifest.Step) bool {
	return slices.EqualFunc(fieldPathPart.FindAllString(fieldPath, -1), steps, func(part string, step manifest.Step) bool {
		part = strings.Trim(part, "[]")
		if key, value, selects := strings.Cut(part, "="); selects {
			return manifest.Field[string](step.Value, key) == value
		}
		return part == "*" || names(part, step)
	})
}

// names reports whether a part of a path is the key or the index of a step.
func names(part string, step manifest.Step) bool {
	if step.Index < 0 {
		return part == step.Key
	}
	return part == strconv.Itoa(step.Index)
}

func (e *editor) selected(s *types.Selector) bool {
	if s == nil {
		return false
	}
	target := kustomize.NewTarget(s)
	return target.Names(e.object.APIVersion, e.ids...) && target.Marks(e.object)
}

// patch adds the documents of a patch that apply to the object. field is where its text is, if it is inline.
func (e *editor) patch(field string, patch types.Patch) {
	if patch.Target != nil && !e.selected(patch.Target) {
		return
	}
	l := e.layer
	documents := passages(rootsIn([]byte(patch.Patch)), func() Position { return l.at(field) })
	var file string
	if patch.Path != "" {
		file = path.Join(l.dir, patch.Path)
		documents = e.parse(e.Finder.file(l.source, file))
	}
	for _, document := range documents {
		named := document.id()
		if patch.Target == nil && !slices.ContainsFunc(e.ids, func(id manifest.ID) bool {
			return id.Kind == named.Kind && id.Name == named.Name && (named.Namespace == "" || named.Namespace == id.Namespace)
		}) {
			continue
		}
		sets := document.merges
		if document.root.Kind == yaml.SequenceNode {
			sets = document.operates
		}
		e.found = append(e.found, edit{
			what: "patch", file: file, at: func() Position { return document.find(nil, false).at }, sets: sets,
		})
	}
}

// merges follows a field through a strategic merge patch, whose own identity sets nothing.
func (p passage) merges(steps []manifest.Step) match {
	if is("kind")(steps) || is("apiVersion")(steps) || is("metadata", "name")(steps) || is("metadata", "namespace")(steps) {
		return match{}
	}
	return p.find(steps, false)
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// operates follows a field through the operations of a JSON patch.
func (p passage) operates(steps []manifest.Step) (best match) {
	for _, operation := range p.root.Content {
		operation = resolve(operation)
		parts := strings.Split(scalar(operation, "path"), "/")[1:]
		_, value := entry(operation, "value")
		shared := 0
		for ; shared < min(len(parts), len(steps)); shared++ {
			part, step := unescapePointer.Replace(parts[shared]), steps[shared]
			if !names(part, step) && (part != "-" || !appended(value, step)) {
				break
			}
		}
		m := match{depth: shared}
		switch {
		case scalar(operation, "op") == "test" || shared < min(len(parts), len(steps)):
			continue
		case value != nil && shared == len(parts):
			m = passage{value, p.start}.find(steps[shared:], true)
			m.depth += shared
		default:
			m.at = p.position(operation.Line, operation)
		}
		if m.depth >= best.depth {
			best = m
		}
	}
	return best
}

// appended reports whether value, which a JSON patch adds to the end of a list, is the item of a step.
func appended(value *yaml.Node, step manifest.Step) bool {
	if value == nil || step.Index < 0 {
		return false
	}
	fields, isMap := step.Value.(map[string]any)
	if !isMap {
		return value.Value == manifest.ScalarText(step.Value)
	}
	for i := 0; i+1 < len(value.Content); i += 2 {
		if given := value.Content[i+1]; given.Kind == yaml.ScalarNode &&
			given.Value != manifest.ScalarText(fields[value.Content[i].Value]) {
			return false
		}
	}
	return value.Kind == yaml.MappingNode
}
