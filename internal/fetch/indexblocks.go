package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"sigs.k8s.io/yaml"

	"flate/internal/manifest/quickyaml"
)

// maxIndexNodes bounds the YAML that is parsed at once, since a node takes a hundred times its text.
const maxIndexNodes = 2_000_000

func checkNodes(text []byte) error {
	marks := -bytes.Count(text, []byte("\r\n"))
	for _, mark := range []string{"\n", "\r", ",", "[", "{", "- ", "? "} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxIndexNodes {
		return fmt.Errorf("%w: the index has more YAML nodes than the limit of %d", ErrLimit, maxIndexNodes)
	}
	return nil
}

// soundBlocks returns the text of each chart's entries, if the index has the
// layout that Helm writes and [decodeIndex] is sure to accept it.
func soundBlocks(data []byte) (map[string][]byte, bool) {
	rest, blocks := splitIndex(data)
	if blocks == nil {
		return nil, false
	}
	if file, err := decodeIndex(rest); err != nil || file.Entries == nil {
		return nil, false
	}
	for name, block := range blocks {
		if checkNodes(block) != nil {
			return nil, false
		}
		parsed, ok := quickyaml.Parse(string(block), quickyaml.Values)
		if ok && fits(parsed, reflect.TypeFor[map[string][]*indexEntry]()) {
			continue
		}
		if _, err := decodeBlock(name, block); err != nil {
			return nil, false // It is unsound, or uses an anchor of another block.
		}
	}
	return blocks, true
}

// splitIndex cuts an index into one block for each chart, and the rest, whose
// entries are empty. It returns no blocks for a layout other than Helm's.
func splitIndex(data []byte) (rest []byte, blocks map[string][]byte) {
	head, tail, ok := bytes.Cut(data, []byte("\nentries:\n"))
	if !ok || bytes.ContainsRune(tail, '\r') {
		return nil, nil
	}
	blocks = map[string][]byte{}
	name, from, at := "", 0, 0
	for line := range bytes.Lines(tail) {
		if 'a' <= line[0] && line[0] <= 'z' {
			break
		}
		inBlock := line[0] == '\n' || bytes.HasPrefix(line, []byte("   ")) || bytes.HasPrefix(line, []byte("  - "))
		if !inBlock {
			key, indented := bytes.CutPrefix(line, []byte("  "))
			key, ended := bytes.CutSuffix(key, []byte(":\n"))
			if !indented || !ended || !validTag(string(key)) || blocks[string(key)] != nil {
				return nil, nil
			}
			name, from = string(key), at
		}
		if name == "" {
			return nil, nil
		}
		at += len(line)
		blocks[name] = tail[from:at]
	}
	return slices.Concat(head, []byte("\nentries: {}\n"), tail[at:]), blocks
}

func decodeBlock(name string, block []byte) ([]*indexEntry, error) {
	var charts map[string][]*indexEntry
	if err := yaml.UnmarshalStrict(block, &charts); err != nil {
		return nil, err
	}
	entries, ok := charts[name]
	if !ok || len(charts) > 1 {
		return nil, errors.New("the block is not that of one chart")
	}
	return entries, nil
}

// fits reports whether raw YAML is sure to decode into a type, with no field left over.
func fits(value any, into reflect.Type) bool {
	if into.Kind() == reflect.Pointer {
		into = into.Elem()
	}
	switch value := value.(type) {
	case nil:
		return true
	case bool:
		return into.Kind() == reflect.Bool || into.Kind() == reflect.Interface
	case string:
		if into == reflect.TypeFor[time.Time]() {
			return new(time.Time).UnmarshalText([]byte(value)) == nil
		}
		return into.Kind() == reflect.String || into.Kind() == reflect.Interface
	case []any:
		misfit := func(item any) bool { return !fits(item, into.Elem()) }
		return into.Kind() == reflect.Slice && !slices.ContainsFunc(value, misfit)
	case map[string]any:
		for key, item := range value {
			if field := fieldOf(into, key); field == nil || !fits(item, field) {
				return false
			}
		}
		return len(value) > 0 || into.Kind() == reflect.Map
	}
	return false
}

// fieldOf returns the type of a map's values or of a struct's field, or nil.
func fieldOf(parent reflect.Type, key string) reflect.Type {
	if parent.Kind() == reflect.Map {
		return parent.Elem()
	}
	return entryFields()[structField{parent, key}]
}

type structField struct {
	parent reflect.Type
	key    string
}

// entryFields holds the fields of [indexEntry] and of the structs in it, by their JSON names.
var entryFields = sync.OnceValue(func() map[structField]reflect.Type {
	fields := map[structField]reflect.Type{}
	var add func(reflect.Type)
	add = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
				fields[structField{t, key}] = field.Type
				add(field.Type)
			}
		}
	}
	add(reflect.TypeFor[indexEntry]())
	return fields
})
