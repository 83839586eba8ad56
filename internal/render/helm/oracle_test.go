package helm_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"text/template"

	v3loader "helm.sh/helm/v3/pkg/chart/loader"
	v3util "helm.sh/helm/v3/pkg/chartutil"
	v3engine "helm.sh/helm/v3/pkg/engine"
	v3manifests "helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	v4loader "helm.sh/helm/v4/pkg/chart/v2/loader"
	kubefake "helm.sh/helm/v4/pkg/kube/fake"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // it is what Flux uses
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/render/helm"
	"flate/internal/render/helm/chart"
	"flate/internal/render/helm/postrender"
	"flate/internal/render/kustomize"
)

// This file is the slow path: Helm's own installer with post-renderers that
// parse and print the whole stream, each in its turn.

// An installed release is its manifest, and the hooks that an install runs, as text.
type installed struct {
	manifest string
	hooks    []string
}

// byHelm returns what Helm would send for a release, in the form of [sent].
func byHelm(files chart.Files, release helm.Release) ([]map[string]any, error) {
	var own map[string]any
	if err := yaml.Unmarshal([]byte(release.Values.Inline), &own); err != nil {
		return nil, err
	}
	install := installByHelm4
	if release.PostRender.Helm3 {
		install = installByHelm3
	}
	result, err := install(files, release, own)
	if err != nil {
		return nil, err
	}
	objects, err := decodeAsClient(result.manifest, release.Namespace)
	if err != nil {
		return nil, err
	}
	for _, content := range objects {
		u := unstructured.Unstructured{Object: content}
		u.SetLabels(with(u.GetLabels(), map[string]string{helm.ManagedByLabel: "Helm"}))
		u.SetAnnotations(with(u.GetAnnotations(), map[string]string{helm.ReleaseNameAnnotation: release.Name, helm.ReleaseNamespaceAnnotation: release.Namespace}))
	}
	hooks, err := decodeAsClient(strings.Join(result.hooks, "\n---\n"), release.Namespace)
	return append(objects, hooks...), err
}

func with(base, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}

func installByHelm4(files chart.Files, release helm.Release, own map[string]any) (installed, error) {
	var list []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		list = append(list, &archive.BufferedFile{Name: name, Data: files[name]})
	}
	loaded, err := v4loader.LoadFiles(list)
	if err != nil {
		return installed{}, err
	}
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	config.Releases, config.KubeClient = storage.Init(driver.NewMemory()), &kubefake.PrintingKubeClient{Out: io.Discard}
	config.Capabilities = &common.Capabilities{KubeVersion: common.KubeVersion{Version: kubeVersion, Major: "1", Minor: "34"}, APIVersions: servedAPIs(files)}
	config.Capabilities.HelmVersion.Version = release.HelmVersion
	config.CustomTemplateFuncs = template.FuncMap{"keys": keysInOrder}
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace, install.DryRunStrategy = release.Name, release.Namespace, action.DryRunServer
	install.SkipCRDs, install.SkipSchemaValidation = true, release.SkipSchema
	install.PostRenderer, install.PostRenderStrategy = postRenderers(release.PostRender), action.PostRenderStrategy(release.PostRender.Strategy)
	done, err := install.Run(loaded, own)
	if err != nil {
		return installed{}, err
	}
	record := done.(*releasev1.Release)
	result := installed{manifest: record.Manifest}
	for _, hook := range record.Hooks {
		if slices.Contains(hook.Events, releasev1.HookPreInstall) || slices.Contains(hook.Events, releasev1.HookPostInstall) {
			result.hooks = append(result.hooks, hook.Manifest)
		}
	}
	return result, nil
}

// keysInOrder is one of the orders that sprig's keys may give.
func keysInOrder(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

// installByHelm3 takes the steps of Helm 3's installer, which would link a second kubectl.
func installByHelm3(files chart.Files, release helm.Release, own map[string]any) (installed, error) {
	var list []*v3loader.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		list = append(list, &v3loader.BufferedFile{Name: name, Data: files[name]})
	}
	loaded, err := v3loader.LoadFiles(list)
	if err == nil {
		err = v3util.ProcessDependenciesWithMerge(loaded, own)
	}
	if err != nil {
		return installed{}, err
	}
	capabilities := &v3util.Capabilities{KubeVersion: v3util.KubeVersion{Version: kubeVersion, Major: "1", Minor: "34"}, APIVersions: servedAPIs(files)}
	capabilities.HelmVersion.Version = release.HelmVersion
	options := v3util.ReleaseOptions{Name: release.Name, Namespace: release.Namespace, Revision: 1, IsInstall: true}
	scope, err := v3util.ToRenderValuesWithSchemaValidation(loaded, own, options, capabilities, release.SkipSchema)
	if err != nil {
		return installed{}, err
	}
	texts, err := v3engine.Render(loaded, scope)
	if err != nil {
		return installed{}, err
	}
	maps.DeleteFunc(texts, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	hooks, manifests, err := v3manifests.SortManifests(texts, nil, v3manifests.InstallOrder)
	if err != nil {
		return installed{}, err
	}
	stream := new(bytes.Buffer)
	for _, m := range manifests {
		stream.WriteString("---\n# Source: " + m.Name + "\n" + m.Content + "\n")
	}
	if stream, err = postRenderers(release.PostRender).Run(stream); err != nil {
		return installed{}, err
	}
	result := installed{manifest: stream.String()}
	for _, hook := range hooks {
		if slices.Contains(hook.Events, postrender.PreInstall) || slices.Contains(hook.Events, postrender.PostInstall) {
			result.hooks = append(result.hooks, hook.Manifest)
		}
	}
	return result, nil
}

type postRenderers postrender.Options

func (p postRenderers) Run(stream *bytes.Buffer) (_ *bytes.Buffer, err error) {
	text := stream.Bytes()
	for _, spec := range p.Kustomizations {
		if text, err = patchByKrusty(text, spec); err != nil {
			return nil, err
		}
	}
	resources, err := resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).NewResMapFromBytes(text)
	if err != nil {
		return nil, err
	}
	at := func(path string) []types.FieldSpec { return []types.FieldSpec{{Path: path, CreateIfNotPresent: true}} }
	if err := errors.Join(
		(&builtins.LabelTransformerPlugin{Labels: p.Labels, FieldSpecs: at("metadata/labels")}).Transform(resources),
		(&builtins.AnnotationsTransformerPlugin{Annotations: p.Annotations, FieldSpecs: at("metadata/annotations")}).Transform(resources),
	); err != nil {
		return nil, err
	}
	text, err = resources.AsYaml()
	return bytes.NewBuffer(text), err
}

func patchByKrusty(stream []byte, spec kustomize.Spec) ([]byte, error) {
	top, err := yaml.Marshal(map[string]any{"resources": []string{"all.yaml"}, "patches": spec.Patches, "images": spec.Images})
	disk := filesys.MakeFsInMemory()
	if err := errors.Join(err, disk.WriteFile("all.yaml", stream), disk.WriteFile("kustomization.yaml", top)); err != nil {
		return nil, err
	}
	built, err := krusty.MakeKustomizer(&krusty.Options{PluginConfig: types.DisabledPluginConfig()}).Run(disk, ".")
	if err != nil {
		return nil, err
	}
	return built.AsYaml()
}

// decodeAsClient reads a stream as Helm's Kubernetes client does.
func decodeAsClient(stream, namespace string) ([]map[string]any, error) {
	var objects []map[string]any
	for decoder := kyaml.NewYAMLToJSONDecoder(strings.NewReader(stream)); ; {
		var raw rawJSON
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		} else if len(raw) == 0 || string(raw) == "null" {
			continue
		}
		var head metav1.PartialObjectMetadata
		var content map[string]any
		if err := errors.Join(kjson.Unmarshal(raw, &head), kjson.Unmarshal(raw, &content)); err != nil {
			return nil, err
		}
		if head.APIVersion == "" || head.Kind == "" || head.Name == "" {
			return nil, errors.New("an object lacks its apiVersion, kind or name")
		}
		if metadata := manifest.Field[map[string]any](content, "metadata"); clusterScoped(head.APIVersion, head.Kind) {
			delete(metadata, "namespace")
		} else if head.Namespace == "" {
			metadata["namespace"] = namespace
		}
		objects = append(objects, content)
	}
}

type rawJSON []byte

func (r *rawJSON) UnmarshalJSON(data []byte) error {
	*r = bytes.Clone(data)
	return nil
}
