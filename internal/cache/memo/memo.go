// Package memo remembers renders, in memory and on disk.
//
// What a render reads is known only afterwards, so a lookup takes two steps: a
// [Key] over the inputs that are known beforehand finds earlier entries, and an
// entry is used if every question that its render asked still has the same
// answer. An entry can be trusted because keys include flate's own build, and
// because renders are functions of their key and their answers.
package memo

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"sync"
	"sync/atomic"

	"flate/internal/cache/once"
	"flate/internal/manifest"
)

// A Key is the hash of the inputs of a render that are known beforehand.
type Key [sha256.Size]byte

// KeyOf hashes parts. The first should name the kind of render.
func KeyOf(parts ...string) Key {
	h := sha256.New()
	var buffer []byte
	for _, part := range parts {
		buffer = append(binary.LittleEndian.AppendUint64(buffer[:0], uint64(len(part))), part...)
		h.Write(buffer)
	}
	return Key(h.Sum(nil))
}

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// A Read is a question that a render asked, and the answer or a hash of it.
type Read struct{ Question, Answer string }

// An Entry is the result of one render. It is shared and never changed.
type Entry struct {
	// Reads holds the questions in the order asked.
	Reads []Read
	// Objects keep, on disk, what [manifest.Pack] keeps.
	Objects []*manifest.Object
	// Data is the rest of the result, such as warnings or a failure, in the caller's own encoding.
	Data []byte
	// Private keeps an entry off the disk, because secret values went into it.
	Private bool
	// Transient keeps an entry out altogether, because another try could end otherwise.
	Transient bool
}

// Disk keeps blobs between runs. Load returns only what Save was given, whole.
type Disk interface {
	Load(Key) ([]byte, bool)
	Save(Key, []byte)
}

// A Table is safe for concurrent use, and is shared by all clusters and by both
// sides of a diff. A nil Table remembers nothing.
type Table struct {
	disk Disk
	// build tells this build of flate from others that share the disk.
	build string

	slots  once.Map[Key, *slot]
	passes passes
	// readOnly keeps new entries off the disk.
	readOnly atomic.Bool
}

// A slot is locked during a render, so that equal renders that start together run once.
type slot struct {
	mu      sync.Mutex
	loaded  bool
	entries []*Entry
}

// New returns an empty table. With a nil disk it lives in memory alone.
func New(disk Disk, build string) *Table {
	return &Table{disk: disk, build: build}
}

// SetReadOnly says whether to keep what is rendered from now on off the disk, as for text that is not saved.
func (t *Table) SetReadOnly(readOnly bool) { t.readOnly.Store(readOnly) }

// Trim bounds what a table that outlives a run holds in memory. Call it after each.
func (t *Table) Trim() {
	t.slots.Trim()
	t.passes.trim()
}

// Do returns an entry of key whose reads answer confirms, or else calls render
// and remembers what it returns. It reports whether render was called. answer
// may be nil for a render that asks nothing.
func (t *Table) Do(key Key, answer func(question string) string, render func() *Entry) (entry *Entry, rendered bool) {
	if t == nil {
		return render(), true
	}
	s := t.slots.Get(key, func() *slot { return &slot{} })
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.loaded {
		s.loaded, s.entries = true, t.load(key)
	}
	answers := map[string]string{}
	differs := func(r Read) bool {
		if _, asked := answers[r.Question]; !asked {
			answers[r.Question] = answer(r.Question)
		}
		return answers[r.Question] != r.Answer
	}
	for _, e := range s.entries {
		if !slices.ContainsFunc(e.Reads, differs) {
			return e, false
		}
	}
	entry = render()
	if !entry.Transient {
		entry.Private = entry.Private || t.readOnly.Load()
		s.entries = slices.Insert(s.entries[:min(len(s.entries), entriesKept-1)], 0, entry)
		if !entry.Private {
			t.save(key, s.entries)
		}
	}
	return entry, true
}
