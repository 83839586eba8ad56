package memo

import "sync"

// passesKept bounds the passes of earlier runs that are carried on. Each takes 16 bytes.
const passesKept = 20_000

// A pass is the start of a [Key], which is enough to tell it from all others.
type pass [16]byte

// passes remembers the checks that found nothing. There are thousands in a run,
// and each costs less than a file would, so they share one blob.
type passes struct {
	mu sync.Mutex
	// earlier is the blob, the most recently used first.
	earlier []byte
	// used holds every known pass, and whether this process has met it. It is nil until the blob is loaded.
	used  map[pass]bool
	dirty bool
}

func (t *Table) passesKey() Key { return KeyOf(t.build, "passes") }

// Check reports whether a check that depends on nothing but key passes. It calls
// run unless that is known to. A pass reaches the disk with [Table.Flush].
func (t *Table) Check(key Key, run func() bool) bool {
	if t == nil {
		return run()
	}
	p, id := &t.passes, pass(key[:])
	known := t.knows(id)
	if !known && !run() {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used[id], p.dirty = true, p.dirty || !known
	return true
}

func (t *Table) knows(id pass) bool {
	p := &t.passes
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.used == nil {
		if t.disk != nil {
			p.earlier, _ = t.disk.Load(t.passesKey())
		}
		p.used = make(map[pass]bool, len(p.earlier)/len(id))
		for rest := p.earlier; len(rest) >= len(id); rest = rest[len(id):] {
			p.used[pass(rest)] = false
		}
	}
	_, known := p.used[id]
	return known
}

// Flush saves the passes, if there are new ones. Of two processes that do so at once, one loses its own.
func (t *Table) Flush() {
	if t == nil || t.disk == nil || t.readOnly.Load() {
		return
	}
	p := &t.passes
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.dirty {
		return
	}
	var blob []byte
	for id, used := range p.used {
		if used {
			blob = append(blob, id[:]...)
		}
	}
	const size = len(pass{})
	for rest := p.earlier; len(rest) >= size && len(blob) < passesKept*size; rest = rest[size:] {
		if !p.used[pass(rest)] {
			blob = append(blob, rest[:size]...)
		}
	}
	p.dirty = false
	t.disk.Save(t.passesKey(), blob)
}

// trim forgets all passes once edits have piled up many more than a disk would keep.
func (p *passes) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.used) > 10*passesKept {
		clear(p.used)
	}
}
