package kustomize

import (
	"bytes"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"flate/internal/manifest"
	"flate/internal/manifest/yamlguard"
)

// One run of kustomize is quadratic in its objects. A build of many files is
// run in parts where no object can affect another, which holds if:
//
//   - the top file sets nothing but resources, labels, annotations, images and namespace;
//   - the files below it only list resources;
//   - no object has one of kustomize's own annotations, which can rename or drop it;
//   - with a namespace, no object names another together with its namespace.
//
// After any failure, or with an object that is there twice, the build runs
// whole, so that the error is kustomize's own.
const (
	splitFrom = 150
	partSize  = 25
)

// linking holds the kinds whose references follow an object into a new namespace.
var linking = []string{"RoleBinding", "ClusterRoleBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService", manifest.CRD.Kind}

// inParts returns the objects of a build, and whether it could be split.
func (b *build) inParts(dir string, top *types.Kustomization) ([]*manifest.Object, bool) {
	each := types.Kustomization{
		TypeMeta: top.TypeMeta, MetaData: top.MetaData, Resources: top.Resources, Namespace: top.Namespace, Images: top.Images,
		Labels: top.Labels, CommonLabels: top.CommonLabels, CommonAnnotations: top.CommonAnnotations, //nolint:staticcheck // still in use
	}
	if !reflect.DeepEqual(&each, top) {
		return nil, false
	}
	files, ok := b.leaves(dir, top.Resources)
	if !ok || len(files) < splitFrom {
		return nil, false
	}
	parts := make([][]*manifest.Object, (len(files)+partSize-1)/partSize)
	var budget yamlguard.Budget
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range parts {
		part, k := newBuild(b.ctx, Request{FS: fstest.MapFS{}}, nil), each
		k.Resources = nil
		for j, file := range files[i*partSize : min(len(files), (i+1)*partSize)] {
			data, err := b.view.raw(file)
			if ok = err == nil && !bytes.Contains(data, []byte("config.k")) && budget.Check(data) == nil && b.ctx.Err() == nil; !ok {
				break
			}
			name := strconv.Itoa(j) + ".yaml"
			part.view.made[path.Join(sourceRoot, name)], k.Resources = data, append(k.Resources, name)
		}
		if !ok {
			break
		}
		group.Go(func() error {
			built, err := part.kustomize(path.Join(sourceRoot, konfig.DefaultKustomizationFileName()), &k)
			if err == nil {
				parts[i], err = part.convert(built)
			}
			return err
		})
	}
	if group.Wait() != nil || !ok {
		return nil, false
	}
	objects := slices.Concat(parts...)
	return objects, independent(objects, top.Namespace != "")
}

// leaves returns the files that entries lead to, and reports whether only plain lists lie on the way.
func (b *build) leaves(dir string, entries []string) ([]string, bool) {
	var files []string
	const mostNested, mostEntries = 32, 100_000
	walked := 0
	var walk func(dir string, entries []string, depth int) bool
	walk = func(dir string, entries []string, depth int) bool {
		for _, text := range entries {
			_, remote := parseRemote(text)
			target := path.Join(dir, text)
			if walked++; remote || isHTTP(text) || b.confine(dir, entry{text: text}) != nil || depth > mostNested || walked > mostEntries {
				return false
			}
			if b.view.isFile(target) {
				files = append(files, target)
			} else if below := b.plainList(target); len(below) == 0 || !walk(target, below, depth+1) {
				return false
			}
		}
		return true
	}
	ok := walk(dir, entries, 0)
	return files, ok
}

// plainList returns the resources of a directory whose one kustomization file has nothing else.
func (b *build) plainList(dir string) []string {
	names := slices.DeleteFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return !b.view.isFile(path.Join(dir, name)) })
	if len(names) != 1 {
		return nil
	}
	var k types.Kustomization
	data, err := b.view.raw(path.Join(dir, names[0]))
	if err != nil || yamlguard.Check(data) != nil || k.Unmarshal(data) != nil || k.Kind == types.ComponentKind || len(k.EnforceFields()) > 0 ||
		!reflect.DeepEqual(k, types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources}) {
		return nil
	}
	return k.Resources
}

func independent(objects []*manifest.Object, moved bool) bool {
	seen := make(map[manifest.ID]bool, len(objects))
	distinct := true
	Shared(func() {
		for _, o := range objects {
			group, version := resid.ParseGroupVersion(o.APIVersion)
			id := o.ID
			id.Namespace = resid.NewResIdWithNamespace(resid.NewGvk(group, version, id.Kind), id.Name, id.Namespace).EffectiveNamespace()
			distinct, seen[id] = distinct && !seen[id] && (!moved || !slices.Contains(linking, id.Kind)), true
		}
	})
	return distinct
}
