package kustomize

import (
	"cmp"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
)

// An outline holds the directories and objects of a build, as far as [build.inParts] must know them.
// Its methods return [errWhole] for whatever could link objects other than by the names that it foresees.
type outline struct {
	b   *build
	top *directory
	// items is in the order of kustomize's output.
	items []*item
	// everywhere holds the settings that every part needs, and once those that no item does.
	everywhere, once []*setting

	// byName holds the items under each of their names, in order, and byFinal those that give an object.
	byName  map[string][]*item
	byFinal map[identity]*item
	// referable holds, by a word and then by their final namespace, the items that a field with that word may need.
	referable map[string]map[string][]*item
	// witnessed holds pairs of an original and a final namespace.
	witnessed map[[2]string]bool
	count     int
	// mayMerge is set if a patch may read the schema.
	mayMerge bool
}

// A directory is one use of a kustomization file.
type directory struct {
	parent *directory
	// path is where it lies, and name what a part calls it.
	path, name  string
	isComponent bool
	// plain holds the fields that treat each object alike, and general the patches that may be about any.
	plain      types.Kustomization
	plainWords []string
	general    []*setting
	components []*directory
	// first is the index of the first item that its patches and generators see.
	first int
	// inherited caches [directory.inheritedWords] by kind.
	inherited map[string][]string
}

// A setting is an entry of a kustomization file, with the files that it names.
type setting struct {
	dir   *directory
	order int
	add   func(*types.Kustomization)
	files map[string][]byte
	// words holds the texts that it can put into an object.
	words []string
	// kind is set if it is only about objects of that kind.
	kind string
}

// An item is a document or a generator.
type item struct {
	setting
	index int
	final identity
	// settings holds those that name it, and groups the sets of items that are built only together.
	settings []*setting
	groups   [][]*item
	// isWitness marks the first item to go from one namespace to another. If there
	// is any, a reference with a namespace looks only among those that began there.
	isWitness bool
	// result is nil for one that is deleted, or merged into another.
	result *manifest.Object
}

// An identity is what no two objects of a build may share.
type identity struct{ APIVersion, Kind, Namespace, Name string }

const clusterScope = resid.TotallyNotANamespace

func identify(apiVersion, kind, namespace, name string) identity {
	group, version := resid.ParseGroupVersion(apiVersion)
	id := resid.NewResIdWithNamespace(resid.NewGvk(group, version, kind), name, namespace)
	return identity{apiVersion, kind, id.EffectiveNamespace(), name}
}

func newOutline(b *build) *outline {
	return &outline{
		b: b, byName: map[string][]*item{}, byFinal: map[identity]*item{},
		referable: map[string]map[string][]*item{}, witnessed: map[[2]string]bool{},
	}
}

// read goes through the files in kustomize's order. The caller holds [Shared].
func (o *outline) read(dir string) (err error) {
	o.top, err = o.readDirectory(nil, dir, false)
	return err
}

func (o *outline) next() int {
	o.count++
	return o.count
}

func (o *outline) newSetting(d *directory) *setting {
	return &setting{dir: d, order: o.next(), files: map[string][]byte{}, add: func(*types.Kustomization) {}}
}

func (o *outline) readDirectory(parent *directory, dir string, isComponent bool) (*directory, error) {
	for above := parent; above != nil; above = above.parent {
		if strings.HasPrefix(above.path+"/", dir+"/") {
			return nil, errWhole // kustomize takes it for a cycle
		}
	}
	k, err := o.readKustomization(dir)
	if err != nil {
		return nil, err
	}
	d := &directory{parent: parent, path: dir, name: strconv.Itoa(o.next()), isComponent: isComponent, first: len(o.items)}
	if isComponent {
		d.first = parent.first
	}
	if err := d.setPlain(k); err != nil {
		return nil, err
	}
	before := len(o.items)
	steps := []func(*directory, *types.Kustomization) error{
		o.readResources, o.readConfigurations, o.readGenerators, o.readComponents, o.readPatches,
	}
	for _, step := range steps {
		if err := cmp.Or(o.b.ctx.Err(), step(d, k)); err != nil {
			return nil, err
		}
	}
	if len(o.items) == before && !isComponent {
		o.once = append(o.once, o.newSetting(d)) // it may still have a mistake
	}
	return d, nil
}

func (o *outline) readKustomization(dir string) (*types.Kustomization, error) {
	var found [][]byte
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if data, err := o.b.view.ReadFile(path.Join(dir, name)); err == nil {
			found = append(found, data)
		}
	}
	k := &types.Kustomization{}
	if len(found) != 1 || o.b.view.abort != nil || k.Unmarshal(found[0]) != nil || k.CheckEmpty() != nil {
		return nil, errWhole
	}
	o.mayMerge = o.mayMerge || mayMerge(k)
	return k, nil
}

// setPlain takes the fields that need no other object, and refuses any that the outline does not read.
//
//nolint:staticcheck // the deprecated fields are still in use
func (d *directory) setPlain(k *types.Kustomization) error {
	d.plain = types.Kustomization{
		TypeMeta: k.TypeMeta, Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix,
		Labels: k.Labels, CommonAnnotations: k.CommonAnnotations, Images: k.Images, GeneratorOptions: k.GeneratorOptions,
	}
	known := d.plain
	known.MetaData, known.Resources, known.Components = k.MetaData, k.Resources, k.Components
	known.ConfigMapGenerator, known.SecretGenerator = k.ConfigMapGenerator, k.SecretGenerator
	known.Patches, known.PatchesStrategicMerge, known.PatchesJson6902 = k.Patches, k.PatchesStrategicMerge, k.PatchesJson6902
	known.Configurations, known.Replicas = k.Configurations, k.Replicas
	renames := k.Namespace != "" || k.NamePrefix != "" || k.NameSuffix != ""
	if !reflect.DeepEqual(&known, k) || renames && d.isComponent {
		return errWhole
	}
	d.plainWords, d.inherited = wordsOfValue(d.plain), map[string][]string{}
	d.plain.MetaData = &types.ObjectMeta{Name: d.name} // it is never empty
	return nil
}

// inheritedWords returns those that the directory, its components and its parents can put into an object of a kind.
// It leaves out the ones that name nothing.
func (d *directory) inheritedWords(o *outline, kind string) []string {
	if d == nil {
		return nil
	}
	words, isKnown := d.inherited[kind]
	if !isKnown {
		words = slices.Concat(d.parent.inheritedWords(o, kind), d.ownWords(kind))
		slices.Sort(words)
		words = slices.DeleteFunc(slices.Compact(words), func(word string) bool { return o.referable[word] == nil })
		d.inherited[kind] = words
	}
	return words
}

func (d *directory) ownWords(kind string) []string {
	words := slices.Clone(d.plainWords)
	for _, s := range d.general {
		if s.kind == "" || s.kind == kind {
			words = append(words, s.words...)
		}
	}
	for _, component := range d.components {
		words = append(words, component.ownWords(kind)...)
	}
	return words
}

func (o *outline) readResources(d *directory, k *types.Kustomization) error {
	for _, entry := range k.Resources {
		target := path.Join(d.path, entry)
		var err error
		switch {
		case path.IsAbs(entry):
			err = errWhole
		case o.b.view.isFile(target):
			err = o.readObjects(d, target)
		default:
			_, err = o.readDirectory(d, target, false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *outline) readComponents(d *directory, k *types.Kustomization) error {
	for _, entry := range k.Components {
		component, err := o.readDirectory(d, path.Join(d.path, entry), true)
		if err != nil || path.IsAbs(entry) {
			return errWhole
		}
		d.components = append(d.components, component)
	}
	return nil
}

func (o *outline) readObjects(d *directory, file string) error {
	data, err := o.b.view.ReadFile(file)
	if err != nil {
		return err
	}
	documents, err := documentsIn(data)
	for _, doc := range documents {
		s := o.newSetting(d)
		name := s.attach([]byte(doc.text))
		s.words, s.add = doc.words, func(k *types.Kustomization) { k.Resources = append(k.Resources, name) }
		if _, err := o.addItem(s, doc.identity, false); err != nil {
			return err
		}
	}
	return err
}

// attach adds a file, and returns its name.
func (s *setting) attach(data []byte) string {
	name := strconv.Itoa(s.order) + "-" + strconv.Itoa(len(s.files)) + ".data"
	s.files[name] = data
	return name
}

// attachAll reads the files that the entries of k name, and points those at their copies.
func (o *outline) attachAll(s *setting, k *types.Kustomization) error {
	for _, e := range entriesOf(k) {
		data, err := o.b.view.ReadFile(path.Join(s.dir.path, e.text))
		if err != nil || path.IsAbs(e.text) {
			return errWhole
		}
		e.set(s.attach(data))
	}
	return nil
}

// readConfigurations allows those that add name references. They hold for the whole build.
func (o *outline) readConfigurations(d *directory, k *types.Kustomization) error {
	if len(k.Configurations) == 0 {
		return nil
	}
	s := o.newSetting(d)
	s.add = func(part *types.Kustomization) { part.Configurations = k.Configurations }
	o.everywhere = append(o.everywhere, s)
	err := o.attachAll(s, &types.Kustomization{Configurations: k.Configurations})
	for _, data := range s.files {
		content, _ := quickyaml.Unmarshal(string(data)) // a broken one has no such key
		if len(content) != 1 || content["nameReference"] == nil {
			return errWhole
		}
	}
	return err
}

func (o *outline) readGenerators(d *directory, k *types.Kustomization) error {
	for i := range k.ConfigMapGenerator {
		only := &types.Kustomization{ConfigMapGenerator: k.ConfigMapGenerator[i : i+1]}
		if err := o.readGenerator(d, only, "ConfigMap", k.ConfigMapGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	for i := range k.SecretGenerator {
		only := &types.Kustomization{SecretGenerator: k.SecretGenerator[i : i+1]}
		if err := o.readGenerator(d, only, "Secret", k.SecretGenerator[i].GeneratorArgs); err != nil {
			return err
		}
	}
	return nil
}

// readGenerator reads the one generator of only. It is built with those of its name that it may merge with or replace.
func (o *outline) readGenerator(d *directory, only *types.Kustomization, kind string, args types.GeneratorArgs) error {
	s := o.newSetting(d)
	s.words = wordsOfValue(args.Options)
	s.add = func(k *types.Kustomization) {
		k.ConfigMapGenerator = append(k.ConfigMapGenerator, only.ConfigMapGenerator...)
		k.SecretGenerator = append(k.SecretGenerator, only.SecretGenerator...)
	}
	if err := o.attachAll(s, only); err != nil {
		return err
	}
	earlier := o.named(d, kind, args.Name)
	behavior := types.NewGenerationBehavior(args.Behavior)
	merges := behavior == types.BehaviorMerge || behavior == types.BehaviorReplace
	it, err := o.addItem(s, identity{"v1", kind, args.Namespace, args.Name}, merges)
	if err == nil {
		together(append(earlier, it))
	}
	return err
}

// named returns the items with a name that the patches and generators of a directory see. An empty kind is any.
func (o *outline) named(d *directory, kind, name string) []*item {
	all := o.byName[name]
	first, _ := slices.BinarySearchFunc(all, d.first, func(it *item, index int) int { return cmp.Compare(it.index, index) })
	return slices.DeleteFunc(slices.Clone(all[first:]), func(it *item) bool { return kind != "" && it.final.Kind != kind })
}

func together(items []*item) {
	for _, it := range items {
		it.groups = append(it.groups, items)
	}
}

// addItem works out the names that the directories above give an object.
func (o *outline) addItem(s *setting, stated identity, merges bool) (*item, error) {
	names, namespace := []string{stated.Name}, stated.Namespace
	keepsName := slices.Contains([]string{"CustomResourceDefinition", "APIService", "Namespace"}, stated.Kind)
	for d := s.dir; d != nil; d = d.parent {
		namespace = cmp.Or(d.plain.Namespace, namespace)
		if name := names[len(names)-1]; !keepsName {
			names = append(names, d.plain.NamePrefix+name, d.plain.NamePrefix+name+d.plain.NameSuffix)
		} else if stated.Kind == "Namespace" && stated.APIVersion == "v1" {
			names = append(names, cmp.Or(d.plain.Namespace, name))
		}
	}
	it := &item{
		setting: *s, index: len(o.items), final: identify(stated.APIVersion, stated.Kind, namespace, names[len(names)-1]),
	}
	o.items = append(o.items, it)
	slices.Sort(names)
	names = slices.Compact(names)
	for _, name := range names {
		if !readsAsText(name) {
			return nil, errWhole
		}
		o.byName[name] = append(o.byName[name], it)
	}
	if merges {
		return it, nil
	}
	if o.byFinal[it.final] != nil {
		return nil, errWhole
	}
	o.byFinal[it.final] = it
	original := identify(stated.APIVersion, stated.Kind, stated.Namespace, stated.Name).Namespace
	if move := [2]string{original, it.final.Namespace}; !o.witnessed[move] && original != clusterScope {
		o.witnessed[move], it.isWitness, names = true, true, append(names, original)
	}
	for _, name := range names {
		if o.referable[name] == nil {
			o.referable[name] = map[string][]*item{}
		}
		o.referable[name][it.final.Namespace] = append(o.referable[name][it.final.Namespace], it)
	}
	return it, nil
}

// readsAsText reports whether a reference to a name is among the words of its document even without quotes.
func readsAsText(name string) bool {
	if plainName.MatchString(name) {
		return true
	}
	content, _ := quickyaml.Unmarshal("name: " + name) // what is no YAML is no text
	return content["name"] == name
}

var plainName = regexp.MustCompile(`^[A-Za-z].{5}`)

// A document is one of a file's, with all the texts in it.
type document struct {
	identity
	text  string
	words []string
}

var documentStart = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?(\n|\z)`)

// documentsIn returns those that are not empty. It refuses lists, and what kustomize may split otherwise.
func documentsIn(data []byte) (documents []document, err error) {
	for _, text := range documentStart.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), -1) {
		content, err := quickyaml.Unmarshal(text)
		if err != nil || strings.Contains("\n"+text, "\n---") || strings.Contains(text, ownAnnotations) {
			return nil, errWhole
		}
		if len(content) == 0 {
			continue
		}
		field := func(path ...string) string { return manifest.Field[string](content, path...) }
		id := identity{field("apiVersion"), field("kind"), field("metadata", "namespace"), field("metadata", "name")}
		if id.Name == "" || strings.HasSuffix(id.Kind, "List") {
			return nil, errWhole
		}
		documents = append(documents, document{id, text, appendWords(nil, content)})
	}
	return documents, nil
}

// ownAnnotations starts those by which kustomize remembers names.
const ownAnnotations = "internal.config.kubernetes.io"

// appendWords adds the texts in a value, but for those too long to be a name.
func appendWords(words []string, value any) []string {
	const longestName = 253
	switch value := value.(type) {
	case string:
		if len(value) <= longestName {
			words = append(words, value)
		}
	case []any:
		for _, item := range value {
			words = appendWords(words, item)
		}
	case map[string]any:
		for _, item := range value {
			words = appendWords(words, item)
		}
	}
	return words
}

func wordsOfValue(value any) []string {
	text, _ := json.Marshal(value) // kustomize's own types
	var raw any
	_ = json.Unmarshal(text, &raw)
	return appendWords(nil, raw)
}
