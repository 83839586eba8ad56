package postrender

import (
	"context"
	"errors"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"flate/internal/manifest"
	"flate/internal/manifest/quickyaml"
	"flate/internal/manifest/yamlguard"
	"flate/internal/render/kustomize"
)

// fileAnnotation is how Helm 4 follows an object through the post-renderers,
// which can see it.
const fileAnnotation = "postrenderer.helm.sh/postrender-filename"

// decode returns the objects that one document ends up as.
func (o Options) decode(t text) ([]Document, error) {
	if v, ok := quickyaml.Parse(t.body, quickyaml.Kustomize); ok {
		if v == nil && strings.HasPrefix(t.body, "#") {
			return nil, nil
		}
		if content, ok := v.(map[string]any); ok && ordinary(content) {
			dropEmptyAnnotations(content)
			return []Document{{Template: t.template, Content: content}}, nil
		}
	}
	stream, err := o.merged(t)
	if err != nil {
		return nil, err
	}
	return o.readBack([]byte(stream), t.template)
}

// ordinary reports whether kustomize would leave an object as it is.
func ordinary(content map[string]any) bool {
	kind := manifest.Field[string](content, "kind")
	if kind == "" || strings.HasSuffix(kind, "List") || manifest.Field[string](content, "metadata", "name") == "" {
		return false
	}
	raw := manifest.Field[any](content, "metadata", "annotations")
	annotations, isMap := raw.(map[string]any)
	for key, value := range annotations {
		if _, isString := value.(string); !isString || key == fileAnnotation ||
			strings.Contains(key, "config.kubernetes.io/") || strings.Contains(key, "config.k8s.io/") {
			return false
		}
	}
	return isMap || raw == nil
}

func dropEmptyAnnotations(content map[string]any) {
	metadata := manifest.Field[map[string]any](content, "metadata")
	if len(manifest.Field[map[string]any](metadata, "annotations")) == 0 {
		delete(metadata, "annotations")
	}
}

// merged returns a document as Helm hands it to the post-renderers.
func (o Options) merged(t text) (string, error) {
	if err := yamlguard.Check([]byte(t.body)); err != nil {
		return "", err
	}
	if o.Helm3 {
		return t.body, nil
	}
	nodes, err := kio.ParseAll(t.body)
	if err != nil {
		return "", err
	}
	for _, node := range nodes {
		if err := node.PipeE(kyaml.SetAnnotation(fileAnnotation, t.template)); err != nil {
			return "", err
		}
	}
	return kio.StringAll(nodes)
}

// patch runs the Kustomize post-renderers, one build each.
func (o Options) patch(ctx context.Context, texts []text) ([]Document, error) {
	var stream []byte
	for _, t := range texts {
		body, err := o.merged(t)
		if err != nil {
			return nil, t.fail(err)
		}
		stream = append(append(stream, "---\n"...), body...)
	}
	for i, k := range o.Kustomizations {
		built, err := kustomize.Transform(ctx, stream, k)
		if err == nil {
			stream, err = built.AsYaml()
		}
		if err != nil {
			return nil, o.blame(ctx, texts, &PatchError{i, withoutObject(err)})
		}
	}
	return o.readBack(stream, "")
}

// blame prefers a fault of the chart's own to that of the build which met it.
func (o Options) blame(ctx context.Context, texts []text, failure error) error {
	o.Kustomizations = nil
	if _, err := o.process(ctx, texts); err != nil {
		return err
	}
	return failure
}

// readBack takes a stream through the libraries that follow the last patch:
// kustomize's factory in Flux's label post-renderer, then Helm's own reading.
func (o Options) readBack(stream []byte, template string) ([]Document, error) {
	resources, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(stream)
	if err != nil {
		return nil, withoutObject(err)
	}
	docs := make([]Document, len(resources))
	for i, resource := range resources {
		printed, err := resource.AsYAML()
		if err != nil {
			return nil, err
		}
		body := string(printed)
		if _, survives := quickyaml.Parse(body, quickyaml.Kustomize); !survives && !o.Helm3 {
			nodes, err := kio.ParseAll(body)
			if err != nil {
				return nil, err
			}
			body, err = kio.StringAll(nodes)
			if err != nil {
				return nil, err
			}
		}
		docs[i].Template = template
		docs[i].Content, err = decodePlain(body)
		if err != nil {
			return nil, err
		}
		annotations := manifest.Field[map[string]any](docs[i].Content, "metadata", "annotations")
		if file, ok := annotations[fileAnnotation].(string); ok {
			docs[i].Template = file
			delete(annotations, fileAnnotation)
		}
		if !o.Helm3 {
			dropEmptyAnnotations(docs[i].Content)
		}
	}
	return docs, nil
}

// withoutObject cuts the dump of a whole object, which may be a Secret, off
// kustomize's complaint about it.
func withoutObject(err error) error {
	if complaint, _, dumped := strings.Cut(err.Error(), " in object {"); dumped {
		return errors.New(complaint + " in an object")
	}
	return err
}

// decodePlain reads a document as the Kubernetes client does.
func decodePlain(body string) (map[string]any, error) {
	if v, ok := quickyaml.Parse(body, quickyaml.Kubernetes); ok {
		if content, isMap := v.(map[string]any); isMap || v == nil {
			return content, nil
		}
	}
	if err := yamlguard.Check([]byte(body)); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON([]byte(body))
	if err != nil {
		return nil, err
	}
	var content map[string]any
	err = kjson.Unmarshal(data, &content)
	return content, err
}

// Plain returns the objects in a file that is applied as it is, such as one in
// crds/. Lists are flattened.
func Plain(name string, data []byte) ([]Document, error) {
	var docs []Document
	body := strings.TrimSuffix(string(data), "\n") + "\n"
	// The comment keeps the indentation of the first line, which split would trim.
	for _, t := range split(name, "#\n"+body, false) {
		content, err := decodePlain(t.body)
		if err != nil {
			return nil, t.fail(err)
		}
		if items, isList := content["items"].([]any); isList {
			for _, item := range items {
				docs = append(docs, Document{Template: name, Content: manifest.Field[map[string]any](item)})
			}
		} else if content != nil {
			docs = append(docs, Document{Template: name, Content: content})
		}
	}
	return docs, nil
}
