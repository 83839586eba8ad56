package memo

import (
	"sync"
	"testing"
)

type oneBlob struct{ data []byte }

func (b *oneBlob) Load(Key) ([]byte, bool) { return b.data, b.data != nil }
func (b *oneBlob) Save(_ Key, data []byte) { b.data = data }

func TestOnlyAPassIsRememberedAndItOutlivesOtherRuns(t *testing.T) {
	disk, ran := &oneBlob{}, ""
	for _, name := range []string{"good", "bad", "other", "good", "bad", "other"} {
		table := New(disk, "test")
		if passed := table.Check(KeyOf(name), func() bool { ran += name + " "; return name != "bad" }); passed != (name != "bad") {
			t.Errorf("%s passes: %v", name, passed)
		}
		table.Flush()
	}
	if ran != "good bad other bad " {
		t.Errorf("ran %s", ran)
	}
}

// A worker of a cancelled run may make the first check while the next run trims and flushes.
func TestAFirstCheckMayMeetATrim(t *testing.T) {
	table := New(&mapDisk{}, "test")
	var all sync.WaitGroup
	all.Go(table.Trim)
	all.Go(table.Flush)
	all.Go(func() { table.Check(KeyOf("good"), func() bool { return true }) })
	all.Wait()
	if !table.Check(KeyOf("good"), func() bool { return false }) {
		t.Error("the pass was lost")
	}
}
