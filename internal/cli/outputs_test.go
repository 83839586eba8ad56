package cli

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"

	"flate/internal/analysis/diff"
	"flate/internal/diag"
	"flate/internal/hosttest"
	"flate/internal/store"
	"flate/internal/views/explain"
	"flate/internal/views/listing"
	"flate/internal/views/report"
	"flate/internal/views/stream"
)

// outputs holds the type that each command prints for -o json. Its schema is in docs/schemas, under the same words.
var outputs = map[string]reflect.Type{
	"build":        reflect.TypeFor[stream.List](),
	"cache info":   reflect.TypeFor[cacheInfo](),
	"diff":         reflect.TypeFor[diff.Review](),
	"diff images":  reflect.TypeFor[[]string](),
	"explain":      reflect.TypeFor[[]explain.Explanation](),
	"get":          reflect.TypeFor[[]listing.Object](),
	"get clusters": reflect.TypeFor[listing.ClusterList](),
	"get images":   reflect.TypeFor[listing.ImageList](),
	"pin":          reflect.TypeFor[pinList](),
	"test":         reflect.TypeFor[report.Report](),
	"version":      reflect.TypeFor[versionInfo](),
}

func enumOf[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// outputSchema returns that of a command. It allows no field that the type lacks.
func outputSchema(t *testing.T, command string) *jsonschema.Schema {
	t.Helper()
	states := enumOf(store.Ready, store.Pending, store.Degraded, store.Suspended, store.Unknown, diff.Deleted)
	schema, err := jsonschema.ForType(outputs[command], &jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[json.RawMessage](): {Type: "object"},
			reflect.TypeFor[store.State]():     states,
			reflect.TypeFor[diag.Severity]():   enumOf(diag.Error, diag.Warning),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "flate "+command+" -o json"
	return schema
}

// allowMoreFields makes a schema accept the fields that a later release adds.
func allowMoreFields(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if more := schema.AdditionalProperties; more != nil && more.Not != nil {
		schema.AdditionalProperties = nil
	}
	for _, part := range append(slices.Collect(maps.Values(schema.Properties)), schema.Items, schema.AdditionalProperties) {
		allowMoreFields(part)
	}
}

func TestReferenceSchemasOfOutputsAreCurrent(t *testing.T) {
	page := readText(t, "../../docs/json.md")
	for command := range outputs {
		schema := outputSchema(t, command)
		allowMoreFields(schema)
		text, err := json.MarshalIndent(schema, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		name := "schemas/" + strings.ReplaceAll(command, " ", "-") + ".json"
		checkGenerated(t, name, string(text)+"\n")
		if !strings.Contains(page, "("+name+")") {
			t.Errorf("docs/json.md does not link to %s", name)
		}
	}
	for _, cmd := range commandsOf(newRoot(&Env{})) {
		flag, command := cmd.Flags().Lookup("output"), strings.TrimPrefix(cmd.CommandPath(), "flate ")
		if flag != nil && strings.Contains(flag.Usage+flag.Value.Type(), "json") && outputs[command] == nil {
			t.Errorf("flate %s prints JSON, and has no schema", command)
		}
	}
}

func checkOutput(t *testing.T, command, output string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("flate %s: %v\n%.2000s", command, err, output)
		}
	}
	text, err := json.Marshal(outputSchema(t, command))
	must(err)
	schema, err := validator.UnmarshalJSON(strings.NewReader(string(text)))
	must(err)
	compiler := validator.NewCompiler()
	must(compiler.AddResource("output.json", schema))
	value, err := validator.UnmarshalJSON(strings.NewReader(output))
	must(err)
	must(compiler.MustCompile("output.json").Validate(value))
}

func TestOutputsFitTheirSchemas(t *testing.T) {
	// The change has a failure, a warning, a deletion, and a new image and version of a chart.
	before, after, cache := exampleCopy(t), exampleCopy(t), t.TempDir()
	edit := func(name, old, new string) {
		writeFile(t, after, name, strings.Replace(readText(t, after+"/"+name), old, new, 1))
	}
	edit("charts/hello/Chart.yaml", "1.0.0", "1.0.1")
	edit("charts/hello/templates/deployment.yaml", "nginx:", "registry.example.com/new:")
	hosttest.Files{"clusters/prod/old.yaml": `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: default}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`}.Write(t, before)
	hosttest.Files{"clusters/prod/new.yaml": `
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: broken, namespace: flux-system}
spec: {interval: 1h, prune: true, path: ./absent, sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: stray, namespace: elsewhere}
`}.Write(t, after)
	in := func(dir string, args ...string) []string { return append(args, "--path", dir, "--cache-dir", cache) }
	unchanged := in(exampleCopy(t), "--path-orig", exampleCopy(t))
	released := []string{"--offline", "--vendor", "../../fixtures/released/vendor"}
	for command, runs := range map[string][][]string{
		"build":        {in(before), in(after, "--keep-going")},
		"cache info":   {{"--cache-dir", cache}},
		"diff":         {in(after, "--path-orig", before), in(before, "--path-orig", after, "--strict")},
		"diff images":  {in(after, "--path-orig", before), unchanged},
		"explain":      {in(after, "deployment/hello"), in(after, "hr/hello"), in(after, "ks/broken")},
		"get":          {in(after, "all"), in(after, "sources"), in(after, "affected", after+"/charts/hello/Chart.yaml")},
		"get clusters": {in(after)},
		"get images":   {in(before)},
		"pin":          {in(before, "--check"), in("../../fixtures/released", append(released, "--check")...)},
		"test":         {in(before), in(after)},
		"version":      {nil},
	} {
		for _, args := range runs {
			run := transcribe(t, slices.Concat(strings.Fields(command), args, []string{"-o", "json"})...)
			if run.Stdout == "" {
				t.Fatalf("flate %s %s prints nothing: %s", command, args, run.Stderr)
			}
			checkOutput(t, command, run.Stdout)
		}
	}
}
