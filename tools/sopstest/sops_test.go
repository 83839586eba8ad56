// Package sopstest checks flate export against the sops library. It is a module
// of its own, since that library needs a hundred others. "make test-sops" runs it.
package sopstest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3/decrypt"
	"go.yaml.in/yaml/v3"
)

// odd has each type of value, beside and below an encrypted key.
const odd = `
apiVersion: example.com/v1
kind: Widget
metadata: {name: odd}
spec:
  plain: [1, 2.5, true, false, null, "", "2024-01-02", "yes", "two\nlines ", "é"]
  hidden: ["${TOKEN}", 1, 2.5, true, null, "", {a10: x, a9: y, B: z}]
---
apiVersion: v1
kind: Secret
metadata: {name: odd}
stringData: {empty: "", file: "two\nlines\n"}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheLibraryDecryptsAnExport(t *testing.T) {
	dir, identity := t.TempDir(), must(age.GenerateX25519Identity())
	t.Setenv("SOPS_AGE_KEY", identity.String())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if err := os.CopyFS(dir, os.DirFS("../../fixtures/shop")); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		".sops.yaml":         "creation_rules: [{age: " + identity.Recipient().String() + "}]",
		"apps/base/web.yaml": string(must(os.ReadFile(filepath.Join(dir, "apps/base/web.yaml")))) + "---" + odd,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flate := func(args ...string) []byte {
		cmd := exec.Command(must(filepath.Abs("../../bin/flate")), args...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		return must(cmd.Output())
	}
	var built []any
	for stream := yaml.NewDecoder(bytes.NewReader(flate("build", "--show-secrets"))); ; {
		var object any
		if stream.Decode(&object) != nil {
			break
		}
		built = append(built, object)
	}
	flate("export", "out")
	files := must(filepath.Glob(filepath.Join(dir, "out", "*.sops.yaml")))
	if len(files) != 4 {
		t.Errorf("encrypted %v, want two Secrets, a Deployment and a Widget", files)
	}
	for _, file := range files {
		// This checks the MAC too, which Flux does not.
		plain, err := decrypt.File(file, "yaml")
		var object any
		if err == nil {
			err = yaml.Unmarshal(plain, &object)
		}
		if err != nil || !slices.ContainsFunc(built, func(want any) bool { return reflect.DeepEqual(want, object) }) {
			t.Errorf("%s: error %v, and an object that was not built:\n%s", filepath.Base(file), err, plain)
		}
	}
}
