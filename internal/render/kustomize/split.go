package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
)

// One run of kustomize is quadratic in its objects, so a large build is run in parts. Each part is
// the same tree of directories with a few of the objects in it, and kustomize itself builds it.
//
// That is sound because objects affect one another only through their names: by a reference, by a generator
// that merges, or by a patch that must find just one. A part therefore also gets the objects that its own
// may name, and their results are dropped. The [outline] refuses a build in which anything else can link two
// objects. Then, and after any failure, the build runs whole, so that an error is kustomize's own.
const (
	splitFrom = 300
	partSize  = 40
	// largestParts bounds their average size with all that they need. Beyond it they gain little.
	largestParts = 4 * partSize
)

// errWhole says that a build cannot be split.
var errWhole = errors.New("the build must run whole")

// isLarge reports whether a build seems to have enough objects to gain from parts.
func isLarge(tree fs.FS, dir string) bool {
	objects, visits := 0, 0
	var count func(name string)
	count = func(name string) {
		visits++
		if objects > splitFrom || visits > 4*splitFrom {
			return
		}
		if data, err := fs.ReadFile(tree, name); err == nil {
			objects += 1 + bytes.Count(data, []byte("\n---"))
			return
		}
		entries, generators := entriesIn(tree, name)
		objects += generators
		for _, entry := range entries {
			count(path.Join(name, entry))
		}
	}
	count(dir)
	return objects > splitFrom
}

// entriesIn returns the files and directories that a directory builds, and how many generators it has.
func entriesIn(tree fs.FS, dir string) (entries []string, generators int) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		data, err := fs.ReadFile(tree, path.Join(dir, name))
		if err != nil || yamlguard.Check(data) != nil {
			continue
		}
		k, _ := quickyaml.Unmarshal(string(data)) // the build reports a broken one
		list := func(field string) []any { return manifest.Field[[]any](k, field) }
		for _, entry := range slices.Concat(list("resources"), list("bases"), list("components")) {
			entries = append(entries, manifest.Field[string](entry))
		}
		return entries, len(list("configMapGenerator")) + len(list("secretGenerator"))
	}
	listed, _ := fs.ReadDir(tree, dir) // a remote entry is no directory here
	for _, entry := range listed {
		if extension := path.Ext(entry.Name()); entry.IsDir() || extension == ".yaml" || extension == ".yml" {
			entries = append(entries, entry.Name())
		}
	}
	return entries, 0
}

// inParts builds the directory of file as if top were its content. Each part gives size objects.
func (b *build) inParts(file string, top *types.Kustomization, size int) ([]*manifest.Object, error) {
	data, err := yaml.Marshal(top)
	if err != nil {
		return nil, err
	}
	o := newOutline(b)
	b.view.made[file], b.view.tally = data, tally{inParts: true}
	Shared(func() { err = o.read(path.Dir(file)) })
	b.view.abort, b.view.lastRead, b.view.tally = nil, "", tally{}
	if err != nil {
		return nil, err
	}
	parts, err := o.parts(size)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(b.ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range parts {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return o.build(p)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var objects []*manifest.Object
	for _, it := range o.items {
		if it.result != nil {
			objects = append(objects, it.result)
		} else if it.isWitness {
			return nil, errWhole // a patch has deleted it, and another might have taken its place
		}
	}
	return objects, nil
}

// A part is one run of kustomize.
type part struct {
	// own holds the items whose results count, and all those with what they need.
	own []*item
	all map[*item]bool
	// extras holds what it gets whatever its items are.
	extras []*setting
}

func (o *outline) parts(size int) ([]part, error) {
	var parts []part
	built := 0
	for own := range slices.Chunk(o.items, size) {
		p := part{own: own, all: map[*item]bool{}, extras: o.everywhere}
		if parts == nil {
			p.extras = slices.Concat(o.everywhere, o.once)
		}
		for _, it := range own {
			p.add(it)
			o.addNamed(p, it)
		}
		built += len(p.all) + len(p.extras)
		if built > largestParts*(1+len(o.items)/size) {
			return nil, errWhole
		}
		parts = append(parts, p)
	}
	if parts == nil {
		return nil, errWhole
	}
	return parts, nil
}

// add adds an item with those that cannot be built without it.
func (p part) add(it *item) {
	if p.all[it] {
		return
	}
	p.all[it] = true
	for _, group := range it.groups {
		for _, other := range group {
			p.add(other)
		}
	}
}

// neverRefer lists common kinds in which kustomize knows no reference, unless a configuration adds one.
var neverRefer = []string{"Namespace", "ConfigMap", "Secret"}

// addNamed adds the items that a field of one may refer to.
func (o *outline) addNamed(p part, it *item) {
	if len(o.everywhere) == 0 && slices.Contains(neverRefer, it.final.Kind) {
		return
	}
	words := slices.Concat(it.words, it.dir.inheritedWords(o, it.final.Kind))
	for _, s := range it.settings {
		words = append(words, s.words...)
	}
	// A RoleBinding also sees the namespaces of its subjects.
	namespaces := []string{it.final.Namespace, clusterScope}
	if it.final.Kind == "RoleBinding" {
		namespaces = append(namespaces, words...)
	}
	seen := map[string]bool{}
	for ; len(words) > 0; words = words[1:] {
		byNamespace := o.referable[words[0]]
		if byNamespace == nil || seen[words[0]] {
			continue
		}
		seen[words[0]] = true
		if it.final.Namespace == clusterScope {
			namespaces = slices.Collect(maps.Keys(byNamespace))
		}
		for _, namespace := range namespaces {
			for _, other := range byNamespace[namespace] {
				p.add(other)
				words = append(words, other.final.Name) // a field that has been renamed is looked at again
			}
		}
	}
}

// build runs a part, and gives each of its own items its result.
func (o *outline) build(p part) error {
	files, err := p.files()
	if err != nil {
		return err
	}
	v := newView(files)
	v.filter = func(_ string, data []byte) ([]byte, error) { // The outline has read the files through the real one.
		if o.mayMerge {
			requireSchema()
		}
		return data, nil
	}
	built, err := run(v, path.Join(sourceRoot, o.top.name))
	if err != nil {
		return err
	}
	objects, err := o.b.convert(built)
	if err != nil {
		return err
	}
	for _, object := range objects {
		it := o.itemOf(object)
		if it == nil || !p.all[it] {
			return errWhole
		}
		if slices.Contains(p.own, it) {
			it.result = object
		}
	}
	return nil
}

// itemOf returns the item that an object was made of, or nil.
func (o *outline) itemOf(object *manifest.Object) (it *item) {
	var id identity
	Shared(func() { id = identify(object.APIVersion, object.ID.Kind, object.ID.Namespace, object.ID.Name) })
	it = o.byFinal[id]
	if it != nil {
		return it
	}
	id.Name = id.Name[:max(strings.LastIndex(id.Name, "-"), 0)] // without a generator's hash
	return o.byFinal[id]
}

// A draft is a part's copy of a directory.
type draft struct {
	types.Kustomization
	files map[string][]byte
}

// settings returns, in order, all that goes into the kustomization files of a part.
func (p part) settings() []*setting {
	settings := slices.Clone(p.extras)
	for it := range p.all {
		settings = append(append(settings, &it.setting), it.settings...)
	}
	reached := map[*directory]bool{}
	var reach func(d *directory)
	reach = func(d *directory) {
		if d == nil || reached[d] {
			return
		}
		reached[d], settings = true, append(settings, d.general...)
		reach(d.parent)
		for _, component := range d.components {
			reach(component)
		}
	}
	for _, s := range settings {
		reach(s.dir)
	}
	slices.SortFunc(settings, func(a, b *setting) int { return cmp.Compare(a.order, b.order) })
	return slices.Compact(settings)
}

// files returns the tree of a part. Its directories lie side by side, so a base that is used twice has two copies.
func (p part) files() (fstest.MapFS, error) {
	drafts := map[*directory]*draft{}
	var open func(d *directory) *draft
	open = func(d *directory) *draft {
		if drafts[d] != nil {
			return drafts[d]
		}
		own := &draft{Kustomization: d.plain, files: map[string][]byte{}}
		drafts[d] = own
		if d.parent != nil {
			if parent := open(d.parent); !d.isComponent {
				parent.Resources = append(parent.Resources, "../"+d.name)
			}
		}
		for _, component := range d.components {
			own.Components = append(own.Components, "../"+component.name)
			open(component)
		}
		return own
	}
	for _, s := range p.settings() {
		into := open(s.dir)
		maps.Copy(into.files, s.files)
		s.add(&into.Kustomization)
	}
	files := fstest.MapFS{}
	for d, draft := range drafts {
		text, err := yaml.Marshal(draft.Kustomization)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.name, err)
		}
		files[path.Join(d.name, konfig.DefaultKustomizationFileName())] = &fstest.MapFile{Data: text}
		for name, data := range draft.files {
			files[path.Join(d.name, name)] = &fstest.MapFile{Data: data}
		}
	}
	return files, nil
}
