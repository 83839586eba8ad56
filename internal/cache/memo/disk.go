package memo

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"flate/internal/manifest"
)

// entriesKept is how many results of one key are held: enough for both sides of a diff, for a
// provisional run of each, and for a few clusters that build one path of different artifacts.
const entriesKept = 8

// A blob has, for each entry, a line with its storedEntry and then its packed objects.
type storedEntry struct {
	Reads []Read
	Data  []byte
}

func (t *Table) diskKey(key Key) Key { return KeyOf(t.build, key.String()) }

// load returns nothing for a blob that it cannot read: the render then runs again.
func (t *Table) load(key Key) (entries []*Entry) {
	if t.disk == nil {
		return nil
	}
	data, ok := t.disk.Load(t.diskKey(key))
	for text := string(data); ok && text != ""; {
		var stored storedEntry
		line, packed, _ := strings.Cut(text, "\n")
		objects, rest, err := manifest.Unpack(packed)
		if err != nil || json.Unmarshal([]byte(line), &stored) != nil {
			return nil
		}
		entries, text = append(entries, &Entry{Reads: stored.Reads, Objects: objects, Data: stored.Data}), rest
	}
	return entries
}

func (t *Table) save(key Key, entries []*Entry) {
	if t.disk == nil {
		return
	}
	garbled := func(r Read) bool { return !utf8.ValidString(r.Question + r.Answer) } // JSON would not keep it
	var blob []byte
	for _, e := range entries {
		if !e.Private && !slices.ContainsFunc(e.Reads, garbled) {
			line, _ := json.Marshal(storedEntry{e.Reads, e.Data}) // plain data
			blob = manifest.Pack(append(append(blob, line...), '\n'), e.Objects)
		}
	}
	t.disk.Save(t.diskKey(key), blob)
}
