package operator

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"flate/internal/manifest/manifesttest"
	"flate/internal/render/settemplate"
)

// promised returns what the built-in rule of a resource promises, as "Kind namespace/name: keys".
func promised(t *testing.T, apiVersion, kind, rest string) string {
	t.Helper()
	o := manifesttest.One(t, "{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {name: own, namespace: ns}, "+rest+"}")
	i := slices.IndexFunc(BuiltIn(), func(r Rule) bool { return o.ID.Is(r.GroupKind()) })
	children, err := (&Controller{Rule: BuiltIn()[i]}).children(t.Context(), o)
	if err != nil {
		t.Fatalf("%s: %v", kind, err)
	}
	var all []string
	for _, child := range children {
		keys := slices.Sorted(maps.Keys(child.Data()))
		if child.AnyKey {
			keys = append(keys, "*")
		}
		all = append(all, child.ID.String()+": "+strings.Join(keys, " "))
	}
	return strings.Join(all, "; ")
}

func TestBuiltInPromises(t *testing.T) {
	const external = "external-secrets.io/v1beta1"
	for _, c := range []struct{ apiVersion, kind, rest, want string }{
		{external, "ExternalSecret", "spec: {data: [{secretKey: a}, {secretKey: b}]}", "Secret ns/own: a b"},
		{external, "ExternalSecret", "spec: {target: {name: other}, dataFrom: [{extract: {key: k}}]}", "Secret ns/other: *"},
		{external, "ExternalSecret", "spec: {target: {template: {data: {url: '{{ .a }}'}}}, dataFrom: [{}]}", "Secret ns/own: url"},
		{external, "ExternalSecret", "spec: {target: {template: {mergePolicy: Merge, data: {url: x}}}, data: [{secretKey: a}]}", "Secret ns/own: a url"},
		{external, "ClusterExternalSecret", "spec: {namespaces: [a, b], externalSecretSpec: {target: {name: t}}}", "Secret a/t: *; Secret b/t: *"},
		{"bitnami.com/v1alpha1", "SealedSecret", "spec: {encryptedData: {a: AgB}}", "Secret ns/own: a"},
		{"cert-manager.io/v1", "Certificate", "spec: {secretName: tls}", "Secret ns/tls: ca.crt tls.crt tls.key"},
	} {
		if got := promised(t, c.apiVersion, c.kind, c.rest); got != c.want {
			t.Errorf("%s with %s promises %q, want %q", c.kind, c.rest, got, c.want)
		}
	}
}

func TestEveryBuiltInRuleParses(t *testing.T) {
	for _, rule := range BuiltIn() {
		_, err := settemplate.Templates{ResourcesTemplate: rule.Promises}.Render(t.Context(), "promises", nil)
		if err := rule.Validate(); err != nil {
			t.Error(err)
		}
		if errors.Is(err, settemplate.ErrSyntax) || rule.Promises == "" {
			t.Errorf("%s: %v", rule.Kind, err)
		}
	}
}
