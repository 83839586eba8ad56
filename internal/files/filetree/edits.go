package filetree

import (
	"bytes"
	"path"
	"sync/atomic"
)

// Edits returns the files that read otherwise in a later tree, among those that anyone has read in an earlier one.
// It reports false if more than contents differ: a listing that anyone has seen, or a link.
//
// Whatever was read of the earlier tree has afterwards been read of the later one, so calls can be chained.
func Edits(earlier, later *Tree) (names []string, ok bool) {
	var compare func(name string, a, b *Tree) bool
	compare = func(name string, a, b *Tree) bool {
		switch {
		case a.name != b.name || a.mode != b.mode:
			return false
		case a.hidden != nil && a.asked.Load() || a.hidden == nil && b.hidden != nil:
			if a.exists() != b.exists() {
				return false
			}
		}
		if a.loaded != nil && a.loaded == b.loaded || !wasLoaded(a.loaded) {
			return true
		}
		if !a.IsDir() {
			old, oldErr := a.content()
			now, err := b.content()
			if bytes.Equal(old, now) || oldErr != nil || err != nil {
				return oldErr == nil && err == nil
			}
			names = append(names, name)
			return !a.isLink()
		}
		old, oldErr := a.entries()
		now, err := b.entries()
		if oldErr != nil || err != nil || len(old) != len(now) {
			return false
		}
		for i, entry := range old {
			if entry != now[i] && !compare(path.Join(name, entry.name), entry, now[i]) {
				return false
			}
		}
		return true
	}
	ok = compare(".", earlier.Named("."), later.Named("."))
	return names, ok
}

// wasLoaded takes a file that was made with its content for one that has been read.
func wasLoaded(flag *atomic.Bool) bool { return flag == nil || flag.Load() }
