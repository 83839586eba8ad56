package filetree

import (
	"bytes"
	"slices"
)

// Same reports whether two trees hold the same files. What cannot be read differs.
func Same(a, b *Tree) bool {
	if a.mode != b.mode {
		return false
	}
	if !a.IsDir() {
		one, err := a.Bytes()
		other, otherErr := b.Bytes()
		return err == nil && otherErr == nil && bytes.Equal(one, other)
	}
	one, err := a.Entries()
	other, otherErr := b.Entries()
	isSame := func(a, b *Tree) bool { return a.name == b.name && Same(a, b) }
	return err == nil && otherErr == nil && slices.EqualFunc(one, other, isSame)
}
