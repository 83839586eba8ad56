package cache

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"flate/internal/cache/memo"
)

// fill stores one entry of each kind, and found counts those that a cache gives back as they were.
func fill(c *Cache) {
	c.Put([]byte("blob"))
	Save(c, "key", "record")
	if renders := c.Renders(); renders != nil {
		renders.Save(memo.KeyOf("key"), []byte("render"))
	}
}

func found(t *testing.T, c *Cache) (count int) {
	blob, hasBlob := c.Get(Digest([]byte("blob")))
	record, hasRecord := Load[string](c, "key")
	render, hasRender := c.Renders().Load(memo.KeyOf("key"))
	for want, got := range map[string]struct {
		value string
		ok    bool
	}{"blob": {string(blob), hasBlob}, "record": {record, hasRecord}, "render": {string(render), hasRender}} {
		if got.ok && got.value != want {
			t.Errorf("got %q for %q", got.value, want)
		} else if got.ok {
			count++
		}
	}
	return count
}

func TestDamageIsAMissAndIsRepaired(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"cut short": func(data []byte) []byte { return data[:len(data)-1] },
		"changed":   func(data []byte) []byte { data[len(data)-2] ^= 1; return data },
	} {
		dir := t.TempDir()
		fill(Open(dir))
		files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			if info, _ := os.Stat(file); info.Mode().Perm()&0o077 != 0 && os.PathSeparator == '/' {
				t.Errorf("others can read %s", file)
			}
			_ = os.WriteFile(file, damage(data), 0o600)
		}
		if c := Open(dir); len(files) != 3 || found(t, c) != 0 || c.Has(Digest([]byte("blob"))) {
			t.Errorf("%s: an entry of %v was still served", name, files)
		}
		if fill(Open(dir)); found(t, Open(dir)) != 3 {
			t.Errorf("%s: the entries were not replaced", name)
		}
	}
}

func TestWhatCannotBeWrittenStaysInMemory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	_ = os.WriteFile(file, nil, 0o600)
	c := Open(filepath.Join(file, "cache"))
	if fill(c); found(t, c) != 2 { // The memo keeps renders in memory itself.
		t.Error("the entries were lost")
	}
	if _, ok := c.Get("sha256:../../" + strings.Repeat("a", 58)); ok {
		t.Error("a path was taken for a digest")
	}
}

func TestWritersAndCollectorsNeedNoLock(t *testing.T) {
	dir := t.TempDir()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 30 {
				fill(Open(dir))
				found(t, Open(dir))
				if _, _, err := Open(dir).Collect(Bounds{}, time.Now()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

func TestCollectRemovesWhatWasUsedLongestAgo(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	age := func(name string, hours int) {
		_ = os.Chtimes(filepath.Join(dir, name), time.Time{}, now.Add(-time.Duration(hours)*time.Hour))
	}
	for text, hours := range map[string]int{"1st": 2, "2nd": 3, "3rd": 4, "old": 100, "hot": 200} {
		age(blobName(Open(dir).Put([]byte(text))), hours)
	}
	Open(dir).Get(Digest([]byte("hot")))
	_ = os.WriteFile(filepath.Join(dir, blobDir, "mine.txt"), nil, 0o600)
	age(filepath.Join(blobDir, "mine.txt"), 500)
	for _, step := range []struct {
		bounds  Bounds
		removed Usage
	}{{Bounds{100, 50 * time.Hour}, Usage{1, 3}}, {Bounds{9, 50 * time.Hour}, Usage{1, 3}}} {
		if removed, _, err := Open(dir).Collect(step.bounds, now); removed != step.removed || err != nil {
			t.Errorf("%+v: removed %+v, %v", step.bounds, removed, err)
		}
	}
	if c := Open(dir); !c.Has(Digest([]byte("hot"))) || !c.Has(Digest([]byte("2nd"))) || c.Has(Digest([]byte("3rd"))) {
		t.Error("the wrong entries went")
	}
}

func TestEachRunClearsWhatKilledOnesLeft(t *testing.T) {
	c := Open(t.TempDir())
	c.Put([]byte("any"))
	killed, running := filepath.Join(c.Dir(), scratchDir, ".a.flate-tmp-1"), filepath.Join(c.Dir(), scratchDir, ".a.flate-tmp-2")
	for name, age := range map[string]time.Duration{killed: time.Second, running: -time.Second} {
		_ = os.WriteFile(name, nil, 0o600)
		_ = os.Chtimes(name, time.Time{}, c.opened.Add(-age))
	}
	c.Tidy(time.Now())
	if left, _ := filepath.Glob(filepath.Join(c.Dir(), scratchDir, "*")); len(left) != 1 || left[0] != running {
		t.Errorf("left: %v", left)
	}
}

func TestTidyCollectsOnceADay(t *testing.T) {
	c, now := Open(t.TempDir()), time.Now()
	unused := filepath.Join(c.Dir(), blobName(c.Put([]byte("unused"))))
	_ = os.Chtimes(unused, time.Time{}, now.Add(-2*DefaultBounds.Unused))
	for _, hours := range []time.Duration{0, 23, 25} {
		c.Tidy(now.Add(hours * time.Hour))
		if _, err := os.Stat(unused); (err != nil) != (hours == 25) {
			t.Errorf("after %d hours: %v", hours, err)
		}
	}
}
