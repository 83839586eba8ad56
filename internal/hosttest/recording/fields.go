package recording

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// differences lists the fields in which a printed object departs from the recorded one.
func differences(want, got object) []string {
	labels := want.GetLabels()
	if want.GetKind() == "Namespace" && len(labels) == 1 && labels["name"] != "" {
		return nil // It is that of Helm's createNamespace, which may land on another owner's.
	}
	group := want.GroupVersionKind().Group
	kubernetes := strings.HasSuffix(group, ".k8s.io") && !strings.HasPrefix(group, "gateway.")
	c := comparison{builtIn: kubernetes || !strings.Contains(group, ".")}
	c.compare("", asStored(want), asStored(got))
	return c.found
}

// asStored returns an object without what is added only on the way to the server, and with stringData as data.
func asStored(o object) map[string]any {
	content := o.DeepCopy().Object
	delete(content, "status")
	unstructured.RemoveNestedField(content, "metadata", "annotations", "meta.helm.sh/release-name")
	unstructured.RemoveNestedField(content, "metadata", "annotations", "meta.helm.sh/release-namespace")
	if o.metadata("labels", "helm.toolkit.fluxcd.io/name") != "" {
		unstructured.RemoveNestedField(content, "metadata", "labels", "app.kubernetes.io/managed-by")
	}
	if plain, ok := content["stringData"].(map[string]any); ok && o.GetKind() == "Secret" {
		data, _ := content["data"].(map[string]any)
		merged := map[string]any{}
		maps.Copy(merged, data)
		for key, value := range plain {
			merged[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
		}
		content["data"] = merged
		delete(content, "stringData")
	}
	return content
}

// A comparison allows for one thing: Flux passes built-in kinds, and all metadata, through their Go types,
// which drops some empty values, adds others, and spells quantities its own way.
type comparison struct {
	builtIn bool
	found   []string
}

var (
	// In these maps an empty string is content.
	textMap  = regexp.MustCompile(`^\.(data|binaryData)$|\.(labels|annotations|matchLabels|nodeSelector)$`)
	quantity = regexp.MustCompile(`\.(requests|limits|hard|max|min|default|defaultRequest|capacity|overhead)\.` +
		`|\.(sizeLimit|divisor|averageValue|target\.value)$`)
	// filledIn holds what the Go types add, besides empty strings.
	filledIn = map[string]any{"targetPort": 0.0, "value": 0.0, "protocol": "TCP", "divisor": "0"}
)

func (c *comparison) compare(path string, want, got any) {
	typed := c.builtIn || strings.HasPrefix(path, ".metadata")
	if wantMap, gotMap, ok := both[map[string]any](want, got, typed); ok {
		c.compareMaps(path, wantMap, gotMap)
		return
	}
	if wantList, gotList, ok := both[[]any](want, got, typed); ok && len(wantList) == len(gotList) {
		for i := range wantList {
			c.compare(fmt.Sprintf("%s[%d]", path, i), wantList[i], gotList[i])
		}
		return
	}
	switch {
	case reflect.DeepEqual(want, got), want == "<volatile>": // It differs between two runs of Flux itself.
	case typed && want == nil && (got == "" || got == false || got == 0.0 && !strings.HasSuffix(path, "eplicas")):
	case typed && got == nil && (want == "" || reflect.DeepEqual(want, filledIn[lastField(path)])):
	case c.builtIn && quantity.MatchString(path) && sameQuantity(want, got):
	default:
		c.differ(path, want, got)
	}
}

func (c *comparison) compareMaps(path string, want, got map[string]any) {
	all := map[string]any{}
	maps.Copy(all, want)
	maps.Copy(all, got)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		_, wanted := want[key]
		_, present := got[key]
		if wanted != present && all[key] == "" && textMap.MatchString(path) {
			c.differ(path+"."+key, want[key], got[key])
		} else {
			c.compare(path+"."+key, want[key], got[key])
		}
	}
}

func (c *comparison) differ(path string, want, got any) {
	c.found = append(c.found, fmt.Sprintf("%s is %#v; under Flux it is %#v", path, got, want))
}

// both returns two values as maps or lists. In a typed field an absent one counts as empty.
func both[T any](want, got any, typed bool) (T, T, bool) {
	w, wantOK := want.(T)
	g, gotOK := got.(T)
	return w, g, wantOK && gotOK || typed && (wantOK && got == nil || gotOK && want == nil)
}

func lastField(path string) string { return path[strings.LastIndex(path, ".")+1:] }

func sameQuantity(a, b any) bool {
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return errX == nil && errY == nil && x.Equal(y)
}
