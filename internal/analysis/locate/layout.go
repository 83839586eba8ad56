package locate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/controllers/kustomization"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A layer is a kustomization file, or the part of a Flux object that acts as one.
type layer struct {
	types.Kustomization
	source manifest.ID
	dir    string
	// file is empty for a layer that is none.
	file string
	// at returns the position of one of its fields, by the name that a kustomization file has for it.
	at func(field string) Position
}

// A declaration is where objects enter a build: a file, a generator or a remote base.
type declaration struct {
	// file is set for a file of manifests. Otherwise field is the entry of layers[0].
	file  string
	field string
	// generator is nil for a remote base.
	generator *types.GeneratorArgs
	kind      string
	// layers holds those that may change its objects, in the order in which they do.
	layers []*layer
}

// layout returns the declarations of a Kustomization's build.
func (f *Finder) layout(u *scheduler.Unit, detail *kustomization.Detail) []declaration {
	found, known := f.layouts[u.ID]
	if known || f.files(detail.Source) == nil {
		return found
	}
	w := walk{Finder: f, source: detail.Source, entered: map[string]bool{}}
	spec := f.specLayer(u)
	spec.source, spec.dir = detail.Source, detail.Dir
	top := w.load(detail.Dir)
	if top == nil {
		top = &layer{source: detail.Source, dir: detail.Dir, at: spec.at}
		top.Resources = w.scan(detail.Dir)
	}
	// The spec is merged into the top file, whose own settings it replaces.
	top.Components = slices.Concat(top.Components, spec.Components)
	spec.NamePrefix, top.NamePrefix = cmp.Or(spec.NamePrefix, top.NamePrefix), ""
	spec.NameSuffix, top.NameSuffix = cmp.Or(spec.NameSuffix, top.NameSuffix), ""
	found = under(w.accumulate(top, nil), spec)
	f.layouts[u.ID] = found
	return found
}

// specLayer reads a Flux Kustomization as a kustomization file.
func (f *Finder) specLayer(u *scheduler.Unit) *layer {
	at := func(field string) Position { return f.Unit(u.ID, "spec."+specNames.Replace("^"+field)) }
	return &layer{Kustomization: specOf(u.Object), at: at}
}

// specNames leads from the fields of a kustomization file, marked with ^, to those of a Kustomization.
var specNames = strings.NewReplacer(
	"^namespace", "targetNamespace", "^labels[0].pairs", "commonMetadata.labels",
	"^commonAnnotations", "commonMetadata.annotations", "^", "",
)

var specOf = manifest.Derive(func(o *manifest.Object) types.Kustomization {
	var typed struct{ Spec types.Kustomization }
	_ = json.Unmarshal([]byte(o.JSON()), &typed) // what does not fit changes nothing
	k, spec := typed.Spec, o.Content()["spec"]
	k.Namespace = manifest.Field[string](spec, "targetNamespace")
	k.Labels = []types.Label{{Pairs: manifest.Strings(spec, "commonMetadata", "labels")}}
	k.CommonAnnotations = manifest.Strings(spec, "commonMetadata", "annotations")
	return k
})

var kustomizationIn = filetree.Parse(func(data []byte) (k types.Kustomization) {
	_ = yaml.Unmarshal(manifest.Text(data), &k) // what does not fit changes nothing
	return k
})

// A walk follows the resources and components of one build.
type walk struct {
	*Finder
	source manifest.ID
	// entered holds the directories on the way here, and visits counts all so far.
	entered map[string]bool
	visits  int
}

// load returns nil for a directory without a kustomization file.
func (w *walk) load(dir string) *layer {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := fs.Stat(w.files(w.source), path.Join(dir, name)); err != nil {
			continue
		}
		file, l := w.file(w.source, path.Join(dir, name)), &layer{source: w.source, dir: dir, file: path.Join(dir, name)}
		l.Kustomization = kustomizationIn(w.open(file))
		l.at = func(field string) Position {
			if documents := w.parse(file); len(documents) > 0 {
				return documents[0].find(manifest.PathSteps(nil, field), true).at
			}
			return file
		}
		return l
	}
	return nil
}

// scan lists the resources of a directory that has no kustomization file.
func (w *walk) scan(dir string) (resources []string) {
	entries, _ := fs.ReadDir(w.files(w.source), dir) // no directory, no resources
	for _, e := range entries {
		switch name := e.Name(); {
		case e.IsDir() && w.load(path.Join(dir, name)) == nil:
			for _, inner := range w.scan(path.Join(dir, name)) {
				resources = append(resources, path.Join(name, inner))
			}
		case e.IsDir(), path.Ext(name) == ".yaml", path.Ext(name) == ".yml":
			resources = append(resources, name)
		}
	}
	return resources
}

// accumulate adds the declarations of a layer to found, which it changes too if it is a component.
func (w *walk) accumulate(l *layer, found []declaration) []declaration {
	const mostVisits = 10_000
	if w.visits++; l == nil || w.entered[l.dir] || w.visits > mostVisits {
		return found
	}
	w.entered[l.dir] = true
	defer delete(w.entered, l.dir)
	for i, resource := range slices.Concat(l.Resources, l.Bases) { //nolint:staticcheck // kustomize still reads bases
		name := path.Join(l.dir, resource)
		switch info, err := fs.Stat(w.files(w.source), name); {
		case err != nil:
			found = append(found, declaration{field: fmt.Sprintf("resources[%d]", i), layers: []*layer{{at: l.at}}})
		case info.IsDir():
			found = append(found, w.accumulate(w.load(name), nil)...)
		default:
			found = append(found, declaration{file: name})
		}
	}
	generates := func(kind, field string, i int, args *types.GeneratorArgs) {
		found = append(found, declaration{
			kind: kind, field: fmt.Sprintf("%s[%d]", field, i), generator: args, layers: []*layer{
				{source: l.source, dir: l.dir, at: l.at},
			},
		})
	}
	for i := range l.ConfigMapGenerator {
		generates(manifest.ConfigMap.Kind, "configMapGenerator", i, &l.ConfigMapGenerator[i].GeneratorArgs)
	}
	for i := range l.SecretGenerator {
		generates(manifest.Secret.Kind, "secretGenerator", i, &l.SecretGenerator[i].GeneratorArgs)
	}
	for _, component := range l.Components {
		found = w.accumulate(w.load(path.Join(l.dir, component)), found)
	}
	return under(found, l)
}

func under(found []declaration, l *layer) []declaration {
	for i := range found {
		found[i].layers = append(found[i].layers, l)
	}
	return found
}

// identities returns the IDs that an object has before the declaration's layers and after each.
func (d declaration) identities(id manifest.ID) []manifest.ID {
	ids := []manifest.ID{id}
	for _, l := range d.layers {
		switch {
		case id.Is(manifest.Namespace):
			id.Name = cmp.Or(l.Namespace, id.Name)
		case !id.Is(manifest.CRD):
			id.Name, id.Namespace = l.NamePrefix+id.Name+l.NameSuffix, cmp.Or(l.Namespace, id.Namespace)
		}
		ids = append(ids, id)
	}
	return ids
}
