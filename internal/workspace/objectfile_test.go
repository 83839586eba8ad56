package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func object(kind, rest string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte("{apiVersion: v1, kind: " + kind + ", metadata: {name: a}, " + rest + "}")}
}

func read(t *testing.T, files fstest.MapFS) (int, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	_ = os.Symlink(filepath.Join(dir, "a.yaml"), filepath.Join(dir, "link.yaml")) // without links the count is the same
	objects, err := ReadObjects(dir)
	return len(objects), err
}

func TestADirectoryGivesItsManifests(t *testing.T) {
	other := &fstest.MapFile{Data: []byte("resources: [a.yaml]")}
	count, err := read(t, fstest.MapFS{"a.yaml": object("ConfigMap", ""), "sub/b.json": object("Secret", ""), "kustomization.yaml": other, "notes.txt": other})
	if count != 2 || err != nil {
		t.Errorf("got %d objects, %v", count, err)
	}
}

func TestValuesThatNoClusterHoldsAreRefusedUnquoted(t *testing.T) {
	for want, file := range map[string]*fstest.MapFile{
		"a.yaml: ConfigMap a: data.PORT is not a string": object("ConfigMap", "data: {PORT: 4711}"),
		"a.yaml: Secret a: data.pin is not base64":       object("Secret", "data: {pin: pin-4711}"),
		"a.yaml: Secret a: it is SOPS encrypted":         object("Secret", "sops: {mac: x}"),
	} {
		if _, err := read(t, fstest.MapFS{"a.yaml": file}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(filepath.Base(err.Error()), "4711") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAListMayBeLargerThanOneObject(t *testing.T) {
	item := "- apiVersion: v1\n  kind: Thing\n  metadata: {name: a}\n  x: [" + strings.Repeat("a,", 40_000) + "a]\n"
	list := "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat(item, 8)
	// An anchor keeps it from the quick parser.
	for _, text := range []string{list, list + "metadata: &anchor {}\n"} {
		if count, err := read(t, fstest.MapFS{"a.yaml": {Data: []byte(text)}}); count != 8 || err != nil {
			t.Errorf("got %d objects, %v", count, err)
		}
	}
}
