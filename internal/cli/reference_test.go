package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"flate/internal/diag"
	"flate/internal/workspace"
	"flate/internal/workspace/config"
)

// checkGenerated compares a file of the docs with what it is made from, or with -update rewrites it.
func checkGenerated(t *testing.T, name, want string) {
	t.Helper()
	if *update {
		writeFile(t, "../../docs", name, want)
	}
	got, _ := os.ReadFile(filepath.Join("../../docs", name))
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("docs/%s is stale; run make docs (-want +got):\n%s", name, diff)
	}
}

func TestReferenceOfWarningsIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString(`# Warnings and dangers

<!-- "make docs" writes this page from the declarations in internal/diag. -->

A warning is something that Flux would accept but that you may not have meant, or that flate cannot tell without the cluster.
You can [silence one, or make it an error](test.md#warnings). A danger is something that [a change](diff.md) would do to the
running cluster and that is hard to undo. ` + "`flate explain ID`" + ` prints the section of either.
`)
	escape := strings.NewReplacer("$", `\$`, "*", `\*`, "[", `\[`, "_", `\_`).Replace
	for _, part := range []struct {
		title string
		kinds diag.Kinds
	}{{"Warnings", diag.Catalogue}, {"Dangers", diag.Dangers}} {
		fmt.Fprintf(&page, "\n## %s\n", part.title)
		for i, kind := range part.kinds {
			if i > 0 && kind.ID == part.kinds[i-1].ID || slices.Contains([]string{kind.Summary, kind.Example, kind.Effect, kind.Fix}, "") {
				t.Errorf("%s is declared twice, or lacks a text", kind.ID)
			}
			fmt.Fprintf(&page, "\n### %s\n\n%s\n\n- **Example:** %s\n- **In the cluster:** %s\n- **Fix:** %s\n",
				kind.ID, escape(kind.Summary), escape(kind.Example), escape(kind.Effect), escape(kind.Fix))
		}
	}
	checkGenerated(t, "warnings.md", page.String())
}

func TestReferenceIsCurrent(t *testing.T) {
	root := newRoot(&Env{})
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- \"make docs\" writes this page from the commands' own help. -->\n\n%s\nA flag marked † cannot be set in the file.\n", root.Long)
	for _, cmd := range commandsOf(root) {
		if !cmd.Runnable() || cmd.Hidden {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n```text\n%s\n", cmd.CommandPath(), cmd.Short, cmd.UseLine())
		if cmd.Long != "" {
			fmt.Fprintf(&page, "\n%s\n", cmd.Long)
		}
		fmt.Fprintf(&page, "```\n\n```sh\n%s\n```\n", strings.TrimSpace(strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")))
		own, shared := ownFlags(cmd)
		if flagTable(&page, own); len(shared) > 0 {
			page.WriteString("\nIt also takes the [shared flags](#flags-for-the-cluster).\n")
		}
	}
	for _, group := range sharedFlags() {
		fmt.Fprintf(&page, "\n## %s\n", group.title)
		flagTable(&page, group.flags)
	}
	checkGenerated(t, "commands.md", page.String()+exitCodes)
}

const exitCodes = `
## Exit codes

| Code | The run is | When |
| --- | --- | --- |
| 0 | green | Every Flux object is ready, suspended or unknown. There may be warnings, and in a diff differences. |
| 1 | red | A Flux object is degraded or pending, a warning was made an error, or a check that you asked for fails. |
| 2 | incomplete | The usage is wrong, the path has no Flux objects, a baseline or a source is out of reach, or flate has met a limit or a fault of its own. |
| 130 | interrupted | You pressed Ctrl-C. |
`

func flagTable(page *strings.Builder, flags *pflag.FlagSet) {
	header := "\n| Flag | Meaning |\n| --- | --- |\n"
	escape := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, meaning := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if name = "`" + strings.ReplaceAll(name, "|", `\|`) + "`"; !keyOf(flags, flag).Settable() {
			name += " †"
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
			meaning += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(page, "%s| %s | %s |\n", header, name, escape.Replace(meaning))
		header = ""
	})
}

func TestReferenceSchemaJudgesFilesAsFlateDoes(t *testing.T) {
	text := transcribe(t, "init", "--schema").Stdout
	checkGenerated(t, "flate.schema.json", text)
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("flate.schema.json", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("flate.schema.json")
	files := map[string]bool{
		"kube-verison: '1.33'": false, "show-secrets: true": false, "clusters: {a: {offline: true}}": false, "commands: {biuld: {}}": false,
		"version: 2": false, "operators: [{kind: A}]": false, "{root: true, api-versions: a/v1, commands: {build: {output: json}}}": true,
	}
	for _, block := range blocksOf(t, "../../docs/configuration.md", "yaml") {
		files[block] = true
	}
	for file, valid := range files {
		var value any
		if err := yaml.Unmarshal([]byte(file), &value); err != nil {
			t.Fatal(err)
		}
		parsed, err := config.Parse(t.TempDir(), config.Name, []byte(file))
		if err == nil {
			err = parsed.Check(configurable(newRoot(&Env{})))
		}
		if schemaErr := schema.Validate(value); (err == nil) != valid || (schemaErr == nil) != valid {
			t.Errorf("flate says %v, and the schema %v, of\n%s", err, schemaErr, file)
		}
	}
}

// The Go API reads the file without the commands, and must know the same keys.
func TestWorkspaceKnowsEveryKeyOfTheFile(t *testing.T) {
	names := func(keys []config.Key) (names []string) {
		for _, key := range keys {
			if key.Settable() {
				names = append(names, fmt.Sprint(key.Name, " ", key.Type, " ", key.Narrows))
			}
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	commands, cluster := configurable(newRoot(&Env{}))
	options := &workspace.Options{}
	if diff := cmp.Diff(names(cluster), names(options.Cluster.Keys())); diff != "" {
		t.Errorf("keys of a cluster (-flags +workspace):\n%s", diff)
	}
	flags := slices.DeleteFunc(slices.Concat(slices.Collect(maps.Values(commands))...), func(key config.Key) bool {
		return slices.Contains(workspace.CommandKeys, key.Name)
	})
	if diff := cmp.Diff(names(flags), names(options.Keys(new(string)))); diff != "" {
		t.Errorf("keys that are not in workspace.CommandKeys (-flags +workspace):\n%s", diff)
	}
}
