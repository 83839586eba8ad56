package fetch

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"

	"flate/internal/fetch/transport"
	"flate/internal/files/filetree"
)

func unpackObjects(pack []byte) (*memory.Storage, error) {
	end := len(pack) - sha1.Size
	if end < 0 || [sha1.Size]byte(pack[end:]) != sha1.Sum(pack[:end]) {
		return nil, transport.Errorf(ErrUnreachable, "the Git pack was cut short or damaged")
	}
	if err := measurePack(pack); err != nil {
		return nil, fmt.Errorf("failed to read the Git pack: %w", err)
	}
	objects := memory.NewStorage()
	parser, err := packfile.NewParserWithStorage(packfile.NewScanner(bytes.NewReader(pack)), objects)
	if err == nil {
		_, err = parser.Parse()
	}
	if err != nil {
		return nil, fmt.Errorf("failed to read the Git pack: %w", err)
	}
	return objects, nil
}

// measurePack holds a pack to the limits before any object is built. A delta
// counts as the size that it expands to, which its first bytes state.
func measurePack(pack []byte) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	var budget filetree.Budget
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		if err := budget.Spend("an object", header.Length); err != nil {
			return err
		}
		content := headWriter{room: header.Length}
		if _, _, err := scanner.NextObject(&content); err != nil {
			return err
		}
		if header.Type.IsDelta() {
			_, n := binary.Uvarint(content.head)
			size, _ := binary.Uvarint(content.head[max(n, 0):])
			if err := budget.Spend("an object", int64(size)); err != nil {
				return err
			}
		}
	}
	return nil
}

// A headWriter keeps the first bytes of an object, and refuses more than the object declared.
type headWriter struct {
	head []byte
	room int64
}

func (w *headWriter) Write(p []byte) (int, error) {
	w.room -= int64(len(p))
	if w.room < 0 {
		return 0, errors.New("an object is larger than it declares")
	}
	w.head = append(w.head, p[:min(len(p), 2*binary.MaxVarintLen64-len(w.head))]...)
	return len(p), nil
}
