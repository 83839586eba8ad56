package filetree_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"flate/internal/files/filetree"
	"flate/internal/hosttest"
)

type files = hosttest.Files

func wantFiles(t *testing.T, tree fs.FS, want files) {
	t.Helper()
	if diff := cmp.Diff(want, hosttest.Read(t, tree)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func untar(t *testing.T, content files) *filetree.Tree {
	t.Helper()
	tree, err := filetree.Untar(content.Tar())
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestATreeIsAFileSystem(t *testing.T) {
	tree := untar(t, files{"./a.yaml": "1", "dir/Büro datei.yaml": "2", "link": hosttest.Link("/etc/passwd")})
	if err := fstest.TestFS(tree, "a.yaml", "dir/Büro datei.yaml"); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"A.yaml", "link", "../a.yaml", "/a.yaml", "dir/../a.yaml", "a.yaml/x"} {
		if _, err := tree.ReadFile(name); err == nil {
			t.Errorf("%s could be read", name)
		}
	}
}

func TestDerivedTreesLeaveTheOriginal(t *testing.T) {
	original := files{"a/b": "1", "a/c": "2", "d": "3"}
	tree := untar(t, original)
	wantFiles(t, tree.With("a/b", filetree.Text("", []byte("new"))).With("d/e", untar(t, files{"f": "4"})), files{"a/b": "new", "a/c": "2", "d/e/f": "4"})
	wantFiles(t, tree.Select(func(name string) bool { return name == "a/c" }), files{"a/c": "2"})
	wantFiles(t, tree, original)
}

func TestAFileIsReadOnceAndOnlyWhenAskedFor(t *testing.T) {
	reads := 0
	tree := filetree.Empty(".").With("a", filetree.File("", func() ([]byte, error) { reads++; return []byte("1"), nil }))
	if _, _ = tree.ReadDir("."); reads != 0 {
		t.Error("listing read the file")
	}
	first, _ := tree.ReadFile("a")
	first[0] = 'x'
	if again, _ := tree.ReadFile("a"); string(again) != "1" || reads != 1 {
		t.Errorf("got %q after %d reads", again, reads)
	}
}

func TestFollowLinksStaysInside(t *testing.T) {
	tree := untar(t, files{"dir/a": "1"})
	for name, target := range map[string]string{
		"file": "dir/a", "alias": "./dir/", "dir/up": "../file", "dir/self": "..", "loop": "loop", "out": "../dir/a", "root": "/dir/a", "dangling": "absent",
	} {
		tree = tree.With(name, filetree.Link("", func() ([]byte, error) { return []byte(target), nil }))
	}
	wantFiles(t, tree, files{"dir/a": "1"})
	wantFiles(t, tree.FollowLinks(), files{"dir/a": "1", "dir/up": "1", "file": "1", "alias/a": "1", "alias/up": "1"})
}

// archiveOf returns an archive of zeros. It may end after any header, since a limit is checked there.
func archiveOf(headers ...*tar.Header) []byte {
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	w, zeros := tar.NewWriter(zipped), make([]byte, 1<<20)
	for i, header := range headers {
		_ = w.WriteHeader(header)
		for n := header.Size; n > 0 && i < len(headers)-1; n -= 1 << 20 {
			_, _ = w.Write(zeros)
		}
	}
	_ = zipped.Close()
	return archive.Bytes()
}

func TestUntarRefuses(t *testing.T) {
	whole := files{"a": strings.Repeat("text", 1000)}.Tar()
	var large []*tar.Header
	for i := range 5 {
		large = append(large, &tar.Header{Name: strconv.Itoa(i), Size: 120 << 20})
	}
	for text, archive := range map[string][]byte{
		`invalid name "../a"`:      files{"../a": ""}.Tar(),
		`invalid name "a/../../b"`: files{"a/../../b": ""}.Tar(),
		`invalid name "/etc/a"`:    files{"/etc/a": ""}.Tar(),
		`invalid name "..\\a"`:     files{`..\a`: ""}.Tar(),
		"not a directory":          files{"a": "", "a/b": ""}.Tar(),
		"unsupported file type":    archiveOf(&tar.Header{Name: "a", Typeflag: tar.TypeFifo}),
		"requires gzip":            []byte("text"),
		"unexpected EOF":           whole[:len(whole)/2],
		"file size limit":          archiveOf(&tar.Header{Name: "a", Size: filetree.MaxFileSize + 1}),
		"unpacked size limit":      archiveOf(large...),
		"directory depth limit":    files{strings.Repeat("a/", filetree.MaxDepth) + "b": ""}.Tar(),
	} {
		if _, err := filetree.Untar(archive); err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, filetree.ErrLimit) != strings.HasSuffix(text, "limit") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestBudgetCountsEntries(t *testing.T) {
	var budget filetree.Budget
	for i := range filetree.MaxEntries + 1 {
		if err := budget.Spend("a", 0); (err != nil) != (i == filetree.MaxEntries) {
			t.Fatalf("entry %d: %v", i, err)
		}
	}
}

func FuzzUntar(f *testing.F) {
	for _, seed := range []files{{"a/b": "1", "c": hosttest.Link("a")}, {"../a": ""}, {strings.Repeat("long/", 30) + "a": ""}} {
		unzipped, _ := gzip.NewReader(bytes.NewReader(seed.Tar()))
		plain, _ := io.ReadAll(unzipped)
		f.Add(plain)
	}
	f.Fuzz(func(t *testing.T, plain []byte) {
		var archive bytes.Buffer
		zipped, _ := gzip.NewWriterLevel(&archive, gzip.HuffmanOnly)
		_, _ = zipped.Write(plain)
		_ = zipped.Close()
		var b filetree.Builder
		if b.Extract(archive.Bytes(), "inside", new(filetree.Budget)) != nil {
			return
		}
		for name := range hosttest.Read(t, b.Tree()) {
			if !strings.HasPrefix(name+"/", "inside/") {
				t.Errorf("%q lies outside", name)
			}
		}
	})
}
