// Package stream prints rendered objects, each with a word on where it came from.
package stream

import (
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"flate/internal/manifest"
	"flate/internal/views/format"
)

// Formats holds the ways to print items.
var Formats = format.Table[[]Item]{{Name: "yaml", Print: writeYAML}, {Name: "json", Print: writeJSON}}

// writeYAML prints a document for each item, under a comment that names its owner.
func writeYAML(out io.Writer, items []Item) error {
	// Printing is a quarter of a warm run, so batches are printed on all cores and written in order.
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	batches := make(chan chan []byte, runtime.GOMAXPROCS(0))
	go func() {
		defer close(batches)
		for len(items) > 0 {
			batch, printed := nextBatch(items), make(chan []byte, 1)
			items = items[len(batch):]
			batches <- printed
			go func() {
				room, _ := buffers.Get().(*[]byte)
				printed <- documents((*room)[:0], batch)
			}()
		}
	}()
	var err error
	for printed := range batches {
		text := <-printed
		if err == nil {
			_, err = out.Write(text)
		}
		buffers.Put(&text)
	}
	return err
}

const batchBytes = 128 << 10

func nextBatch(items []Item) []Item {
	count, size := 0, 0
	for ; count < len(items) && size < batchBytes; count++ {
		size += len(items[count].Object.JSON())
	}
	return items[:count]
}

func documents(text []byte, items []Item) []byte {
	size := 0
	for _, item := range items {
		size += len(item.Object.JSON())
	}
	text = slices.Grow(text, 3*size) // with indentation, and the comments
	for _, item := range items {
		text = append(append(text, "---\n# Source: "...), oneLine(item.source())...)
		if item.Object.Seeded {
			text = append(text, "\n# Holds predictable stand-ins for random values: do not apply it."...)
		}
		text = manifest.AppendYAML(append(text, '\n'), item.Object)
	}
	return text
}

func (item Item) source() string {
	source := item.Owner.String()
	if template := item.Object.Origin.Template; template != "" {
		source += ", " + template
	}
	if item.Cluster != "" {
		source += ", cluster " + item.Cluster
	}
	if item.Target != "" {
		source += ", target " + item.Target
	}
	return source
}

// oneLine keeps a name from ending the comment.
func oneLine(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// A List is the JSON form of some items: a Kubernetes List, whose further field has an entry for each item.
type List struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Items      []json.RawMessage `json:"items"`
	Origins    []origin          `json:"origins"`
}

type origin struct {
	Item
	Template string `json:"template,omitempty"`
	Seeded   bool   `json:"seeded,omitempty"`
}

func writeJSON(out io.Writer, items []Item) error {
	list := List{"v1", "List", make([]json.RawMessage, len(items)), make([]origin, len(items))}
	for i, item := range items {
		list.Items[i], list.Origins[i] = []byte(item.Object.JSON()), origin{
			item, item.Object.Origin.Template, item.Object.Seeded,
		}
	}
	return format.JSON(out, list)
}
