package memo

import (
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
)

type mapDisk struct{ sync.Map }

func (d *mapDisk) Load(key Key) ([]byte, bool) {
	blob, _ := d.Map.Load(key)
	data, ok := blob.([]byte)
	return data, ok
}

func (d *mapDisk) Save(key Key, data []byte) { d.Store(key, data) }

// render reads a file, lists a directory and looks for an optional file. It reports whether it had to run.
func render(table *Table, files fs.FS, change func(*Entry)) (*Entry, bool) {
	answer := func(question string) string {
		answer, _ := AnswerFile(files, question)
		return answer
	}
	return table.Do(KeyOf("test"), answer, func() *Entry {
		recorded := Record(files)
		text, _ := fs.ReadFile(recorded, "app/values")
		_, _ = fs.ReadDir(recorded, "app")
		_, _ = fs.Stat(recorded, "optional")
		entry := &Entry{Reads: recorded.Reads(), Data: text, Objects: []*manifest.Object{manifesttest.ConfigMap("out", "v", string(text))}}
		if change != nil {
			change(entry)
		}
		return entry
	})
}

func tree(more ...string) fstest.MapFS {
	files := fstest.MapFS{"app/values": {Data: []byte("one")}}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = &fstest.MapFile{Data: []byte(more[i+1])}
	}
	return files
}

func TestARenderRunsAgainOnlyIfWhatItReadChanged(t *testing.T) {
	for name, c := range map[string]struct {
		files fs.FS
		build string
		again bool
	}{
		"nothing":                     {tree(), "a", false},
		"a file that it did not read": {tree("other", "x"), "a", false},
		"a file that it read":         {tree("app/values", "two"), "a", true},
		"a listing":                   {tree("app/new", "x"), "a", true},
		"a file that was absent":      {tree("optional", "x"), "a", true},
		"flate itself":                {tree(), "b", true},
	} {
		disk := &mapDisk{}
		render(New(disk, "a"), tree(), nil)
		entry, again := render(New(disk, c.build), c.files, nil)
		if want, _ := fs.ReadFile(c.files, "app/values"); again != c.again || entry.Objects[0].Data()["v"] != string(want) {
			t.Errorf("after a change to %s: ran again %v, gave %s", name, again, entry.Objects[0].JSON())
		}
	}
}

func TestWhatStaysOffTheDisk(t *testing.T) {
	disk := &mapDisk{}
	table := New(disk, "a")
	render(table, tree(), func(e *Entry) { e.Private = true })
	render(table, tree("app/values", "public"), nil)
	if _, again := render(table, tree(), nil); again {
		t.Error("a private entry was not kept in memory")
	}
	if _, again := render(New(disk, "a"), tree(), func(e *Entry) { e.Transient = true }); !again {
		t.Error("a private entry reached the disk")
	}
	if _, again := render(New(disk, "a"), tree(), nil); !again {
		t.Error("a transient entry was kept")
	}
}

func TestADamagedBlobIsRenderedAgain(t *testing.T) {
	disk := &mapDisk{}
	table := New(disk, "a")
	disk.Save(table.diskKey(KeyOf("test")), []byte("not what was saved"))
	if entry, again := render(table, tree(), nil); !again || string(entry.Data) != "one" {
		t.Errorf("ran again %v, gave %q", again, entry.Data)
	}
}

func TestEqualRendersThatStartTogetherRunOnce(t *testing.T) {
	table := New(nil, "a")
	var runs atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { render(table, tree(), func(*Entry) { runs.Add(1) }) })
	}
	if all.Wait(); runs.Load() != 1 {
		t.Errorf("%d runs", runs.Load())
	}
}
