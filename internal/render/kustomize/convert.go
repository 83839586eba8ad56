package kustomize

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"flate/internal/manifest"
)

const originAnnotation = "config.kubernetes.io/origin"

func (b *build) convert(built resmap.ResMap) ([]*manifest.Object, error) {
	objects := make([]*manifest.Object, 0, built.Size())
	for _, resource := range built.Resources() {
		content, err := Content(&resource.RNode)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", resource.GetKind(), resource.GetName(), err)
		}
		annotations := manifest.Field[map[string]any](content, "metadata", "annotations")
		if origin, ok := annotations[originAnnotation].(string); ok {
			annotations[originAnnotation] = b.restoreOrigin(origin)
		}
		object, err := manifest.New(content)
		if err != nil {
			return nil, err
		}
		if resource.GetApiVersion() == "" || resource.GetKind() == "" || resource.GetName() == "" {
			return nil, fmt.Errorf("failed to decode Kubernetes apiVersion, kind and name from: %s %s",
				resource.GetKind(), resource.GetName())
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// Content returns what the node's MarshalJSON stands for. That prints the node
// and parses it again; the everyday kinds of node are read directly instead.
func Content(node *yaml.RNode) (map[string]any, error) {
	if value, ok := plainValue(node.YNode(), false); ok {
		if content, ok := value.(map[string]any); ok {
			return content, nil
		}
	}
	return slowContent(node)
}

func slowContent(node *yaml.RNode) (map[string]any, error) {
	text, err := node.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var content map[string]any
	return content, json.Unmarshal(text, &content)
}

// plainValue converts a node that printing and parsing would not change, and otherwise reports false.
func plainValue(node *yaml.Node, inFlow bool) (any, bool) {
	if node == nil || node.Style&yaml.TaggedStyle != 0 {
		return nil, false
	}
	inFlow = inFlow || node.Style&yaml.FlowStyle != 0
	switch node.Kind {
	case yaml.MappingNode:
		entries := make(map[string]any, len(node.Content)/2)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, _ := plainValue(node.Content[i], inFlow)
			name, isText := key.(string)
			value, ok := plainValue(node.Content[i+1], inFlow)
			if _, repeated := entries[name]; !isText || !ok || repeated || name == "<<" {
				return nil, false
			}
			entries[name] = value
		}
		return entries, true
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var ok bool
			items[i], ok = plainValue(item, inFlow)
			if !ok {
				return nil, false
			}
		}
		return items, true
	case yaml.ScalarNode:
		return plainScalar(node, inFlow)
	default:
		return nil, false
	}
}

func plainScalar(node *yaml.Node, inFlow bool) (any, bool) {
	text := node.Value
	switch tag := node.ShortTag(); {
	case tag == yaml.NodeTagString:
		// The printer does not always keep the line breaks of indented text.
		indented := strings.Contains(text, "\n") && (strings.IndexByte(" \t\n", text[0]) >= 0 ||
			node.Style&yaml.FoldedStyle != 0 &&
				(strings.Contains(text, "\n ") || strings.Contains(text, "\n\t") || strings.HasSuffix(text, "\n\n")))
		return text, !indented && (text != "" || node.Tag != "" || node.Style != 0)
	case node.Style != 0:
		return nil, false
	case tag == yaml.NodeTagNull:
		return nil, text == "null" || text == "~" || text == "" && !inFlow
	case tag == yaml.NodeTagBool:
		return text == "true", text == "true" || text == "false"
	case tag == yaml.NodeTagInt:
		whole, err := strconv.ParseInt(text, 10, 64)
		return whole, err == nil && strconv.FormatInt(whole, 10) == text
	case tag == yaml.NodeTagFloat:
		fraction, err := strconv.ParseFloat(text, 64)
		return fraction, err == nil && strings.Contains(text, ".") && strconv.FormatFloat(fraction, 'f', -1, 64) == text
	}
	return nil, false
}
