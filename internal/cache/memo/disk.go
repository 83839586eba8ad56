package memo

import (
	"bytes"
	"encoding/gob"

	"flate/internal/manifest"
)

// entriesKept is how many results of one key are held: enough for both sides of a diff, for a
// provisional run of each, and for a few clusters that build one path of different artifacts.
const entriesKept = 8

type storedEntry struct {
	Reads   []Read
	Objects []byte
	Data    []byte
}

func (t *Table) diskKey(key Key) Key { return KeyOf(t.build, key.String()) }

// load returns nothing for a blob that it cannot read: the render then runs again.
func (t *Table) load(key Key) []*Entry {
	if t.disk == nil {
		return nil
	}
	data, ok := t.disk.Load(t.diskKey(key))
	var stored []storedEntry
	if !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) != nil {
		return nil
	}
	entries := make([]*Entry, len(stored))
	for i, s := range stored {
		objects, err := manifest.Unpack(s.Objects)
		if err != nil {
			return nil
		}
		entries[i] = &Entry{Reads: s.Reads, Objects: objects, Data: s.Data}
	}
	return entries
}

func (t *Table) save(key Key, entries []*Entry) {
	if t.disk == nil {
		return
	}
	var stored []storedEntry
	for _, e := range entries {
		if e.Private {
			continue
		}
		objects, err := manifest.Pack(e.Objects)
		if err != nil {
			return
		}
		stored = append(stored, storedEntry{e.Reads, objects, e.Data})
	}
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(stored) == nil {
		t.disk.Save(t.diskKey(key), data.Bytes())
	}
}
