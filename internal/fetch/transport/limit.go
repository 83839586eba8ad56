package transport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"flate/internal/files/filetree"
)

// A Limit bounds the size of a reply, and names itself in the error.
type Limit struct {
	Name  string
	Bytes int64
	// OfFlux marks a limit that Flux has too. Any other is flate's own trouble.
	OfFlux bool
}

// Download is the limit on any reply.
var Download = Limit{Name: "download size", Bytes: 256 << 20}

// Check returns an error if n bytes are too many.
func (l Limit) Check(n int64) error {
	if n <= l.Bytes {
		return nil
	}
	size := strings.Replace(humanize.IBytes(uint64(l.Bytes)), ".0 ", " ", 1)
	err := Errorf(ErrTooLarge, "the reply is larger than the %s limit of %s", l.Name, size)
	if l.OfFlux {
		return err
	}
	return fmt.Errorf("%w: %w", filetree.ErrLimit, err)
}

// ReadAll reads r to its end, or fails at the limit. A size of -1 is unknown.
func (l Limit) ReadAll(r io.Reader, size int64) ([]byte, error) {
	if err := l.Check(size); err != nil {
		return nil, err
	}
	// Chunks, joined at the end, never hold more than the limit for a reply that is refused.
	var chunks [][]byte
	for total, next := int64(0), min(max(size+1, 4<<10), largeReply); ; next = min(2*next, 4<<20) {
		chunk := make([]byte, 0, next)
		var err error
		for err == nil && len(chunk) < cap(chunk) {
			var n int
			n, err = r.Read(chunk[len(chunk):cap(chunk)])
			chunk = chunk[:len(chunk)+n]
		}
		chunks = append(chunks, chunk)
		total += int64(len(chunk))
		switch {
		case total > l.Bytes:
			return nil, l.Check(total)
		case err == nil:
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(chunks) == 1:
			return chunk, nil
		default:
			return bytes.Join(chunks, nil), nil
		}
	}
}
