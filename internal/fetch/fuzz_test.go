package fetch

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"sigs.k8s.io/yaml"
)

// FuzzIndex checks that an index which is cut into blocks gives what the library reads in
// the whole, and is refused exactly if Helm's own type refuses it.
func FuzzIndex(f *testing.F) {
	const entry = "  - name: web\n    version: 1.0.0\n    urls:\n    - web.tgz\n"
	for _, seed := range []string{
		"apiVersion: v1\nentries:\n  web:\n" + entry + "  db:\n  - {name: db, version: 2.0.0}\ngenerated: now\n",
		"apiVersion: v1\nentries:\n  db: &shared\n" + entry + "  web: *shared\n",
		"apiVersion: v1\nentries:\n  db:\n  - &e {name: db}\n  web:\n  - *e\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "    description: |\n      db:\n\n      text\n",
		"apiVersion: v1\nentries:\n  db:\n  - name: \"a\n  web:\n  - b\"\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "    appVersion: 1.10\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "    digest: 12\n    engine: gotpl\n    removed: true\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "    created: \"2024-01-02T03:04:05.6Z\"\n    annotations:\n      a: b\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "    dependencies:\n    - name: db\n      enabled: true\n      extra: x\n",
		"apiVersion: v1\nentries:\n  web:\n" + entry + "entries: {}\nserverInfo: {}\npublicKeys: []\n",
		"apiVersion: \"v1\nentries:\n  web:\n" + entry + "a\"\n",
		"apiVersion: v1\r\nentries:\r\n  web:\r\n  - name: web\r\n",
		`{"apiVersion": "v1", "entries": {"web": [null, {"name": "web", "version": "1.0.0", "urls": ["a"]}]}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		cut, err := parseIndex(data)
		whole, wholeErr := decodeIndex(data)
		var helms repo.IndexFile
		helmErr := yaml.UnmarshalStrict(data, &helms)
		if (err == nil) != (wholeErr == nil) || !json.Valid(data) && (err == nil) != (helmErr == nil && helms.APIVersion != "") {
			t.Fatalf("in blocks: %v; whole: %v; with Helm's type: %v", err, wholeErr, helmErr)
		}
		if err != nil {
			return
		}
		_, _ = cut.find("web", "*")
		for name, entries := range whole.Entries {
			var got []*indexEntry
			if load := cut.charts[name]; load != nil {
				got, _ = load()
			}
			if want := validEntries(entries); len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
				t.Errorf("chart %q: got %v, want %v", name, got, want)
			}
		}
	})
}

func FuzzGitReplies(f *testing.F) {
	hash := strings.Repeat("a", 40)
	f.Add([]byte("001e# service=git-upload-pack\n0000004a" + hash + " refs/heads/main\x00side-band-64k\n0000"))
	f.Add([]byte("0008NAK\n0009\x01PACK0000"))
	f.Add([]byte("000cERR nope"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if remote, err := parseAdvert(data); err == nil {
			_, _ = remote.encode(want{hashes: []plumbing.Hash{remote.tips["HEAD"]}, commitsOnly: true})
		}
		for _, multiplexed := range []bool{false, true} {
			if pack, _ := packOf(bytes.Clone(data), multiplexed); len(pack) > len(data) {
				t.Errorf("%d bytes became %d", len(data), len(pack))
			}
		}
	})
}

type packedObject struct {
	kind    plumbing.ObjectType
	size    int // as declared, if not its own
	prefix  []byte
	content []byte
}

func packOfObjects(objects ...packedObject) []byte {
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects))))
	for _, o := range objects {
		size := max(o.size, len(o.content))
		pack.Write(binary.AppendUvarint([]byte{0x80 | byte(o.kind)<<4 | byte(size&15)}, uint64(size>>4)))
		pack.Write(o.prefix)
		zipped := zlib.NewWriter(pack)
		_, _ = zipped.Write(o.content)
		_ = zipped.Close()
	}
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

// FuzzCommit packs a commit with any tree, and any further object.
func FuzzCommit(f *testing.F) {
	blob := plumbing.ComputeHash(plumbing.BlobObject, []byte("text"))
	for _, entry := range []string{"100644 a.yaml", "100644 ../a", "120000 link", "160000 module", "40000 dir", "100644 .git", `100644 a\b`} {
		f.Add([]byte(entry+"\x00"+string(blob[:])), []byte{4, 4, 0x90, 4})
	}
	f.Fuzz(func(t *testing.T, tree, delta []byte) {
		commit := []byte("tree " + plumbing.ComputeHash(plumbing.TreeObject, tree).String() + "\n\n")
		objects, err := unpackObjects(packOfObjects(
			packedObject{kind: plumbing.CommitObject, content: commit}, packedObject{kind: plumbing.TreeObject, content: tree},
			packedObject{kind: plumbing.BlobObject, content: []byte("text")}, packedObject{kind: plumbing.REFDeltaObject, prefix: blob[:], content: delta}))
		if err != nil {
			return
		}
		archive, err := writeSnapshot(objects, plumbing.ComputeHash(plumbing.CommitObject, commit))
		if err != nil {
			return
		}
		if files, _, err := openSnapshot(Blob{read: func() ([]byte, error) { return archive, nil }}); err == nil {
			_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
				if err != nil || !fs.ValidPath(name) {
					t.Errorf("%q: %v", name, err)
				}
				return nil
			})
		}
	})
}

func TestPacksAreMeasuredBeforeTheyAreBuilt(t *testing.T) {
	blob := plumbing.ComputeHash(plumbing.BlobObject, nil)
	expanding := func(size uint64) packedObject {
		return packedObject{kind: plumbing.REFDeltaObject, prefix: blob[:], content: binary.AppendUvarint([]byte{0}, size)}
	}
	for name, objects := range map[string][]packedObject{
		"a large object": {{kind: plumbing.BlobObject, size: 1 << 40}},
		"a large delta":  {expanding(1 << 63)},
		"many deltas":    {expanding(120 << 20), expanding(120 << 20), expanding(120 << 20), expanding(120 << 20), expanding(120 << 20)},
	} {
		if _, err := unpackObjects(packOfObjects(objects...)); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// BenchmarkIndex reads an index of 10,000 entries, as Helm writes it.
func BenchmarkIndex(b *testing.B) {
	file := repo.NewIndexFile()
	for i := range 10_000 {
		metadata := &chart.Metadata{
			APIVersion: "v2", Name: fmt.Sprint("chart", i/100), Version: fmt.Sprint("1.0.", i), AppVersion: "1.10",
			Description: strings.Repeat("A chart — of some use. ", 8), Keywords: []string{"a", "b"},
			Annotations:  map[string]string{"changes": "- kind: added\n  description: Something\n"},
			Maintainers:  []*chart.Maintainer{{Name: "team", URL: "https://example.com"}},
			Dependencies: []*chart.Dependency{{Name: "db", Version: "1.x.x", Repository: "https://example.com"}},
		}
		_ = file.MustAdd(metadata, "chart.tgz", "https://example.com", strings.Repeat("ab", 32))
	}
	data, _ := yaml.Marshal(file)
	for name, read := range map[string]func() error{
		"in blocks": func() error { _, err := parseIndex(data); return err },
		"whole":     func() error { _, err := decodeIndex(data); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
