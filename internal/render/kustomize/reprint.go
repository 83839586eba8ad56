package kustomize

import (
	"bytes"
	"fmt"
	"strings"

	ssa "github.com/fluxcd/pkg/ssa/utils"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Flux prints and parses each object several times on its way, as JSON and as YAML of
// two versions. Nearly every object comes out as it went in, and flate spares itself the
// trip. The others take it through Flux's own libraries.

// Ordinary reports whether printing and parsing would surely leave an object as it is. text is its canonical JSON.
func Ordinary(text string) bool {
	const longestExact, longestKey = 15, 1000 // the digits that a float64 keeps, and what YAML takes for a key
	digits := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			end, ok := ordinaryString(text, i+1)
			if !ok || end-i > longestKey && text[end+1] == ':' {
				return false
			}
			i, digits = end, 0
		case c >= '0' && c <= '9':
			digits++
		case c == 'e' && digits > 0:
			return false
		default:
			digits = 0
		}
		if digits > longestExact {
			return false
		}
	}
	return true
}

// ordinaryString returns the end of the JSON string whose content starts at start.
func ordinaryString(text string, start int) (end int, ok bool) {
	// The printer does not always keep the indentation of several lines that start with a blank.
	startsBlank := text[start] == ' ' || text[start] == '\\' && (text[start+1] == 't' || text[start+1] == 'n')
	for i := start; ; i++ {
		switch c := text[i]; {
		case c == '"':
			return i, text[start:i] != "<<"
		case c == '\\':
			i++
			if text[i] == 'n' && startsBlank {
				return 0, false
			}
		case c < 0x7f:
		case c == 0x7f, c == 0xc2 && text[i+1] < 0xa0: // DEL and the C1 controls (ks-control-characters)
			return 0, false
		case c == 0xe2 && text[i+1] == 0x80 && text[i+2]&0xfe == 0xa8, c == 0xef && text[i+1] >= 0xbb: // separators and marks
			return 0, false
		}
	}
}

// Resource returns an object as kustomize holds it. text is its canonical JSON.
func Resource(text string) (*resource.Resource, error) {
	// YAML reads JSON, but not every character unless it is escaped.
	var escaped strings.Builder
	for _, r := range text {
		if r < 0x7f {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\U%08x`, r)
		}
	}
	node, err := yaml.Parse(escaped.String())
	if err != nil {
		return nil, err
	}
	return &resource.Resource{RNode: *node}, nil
}

// Reprint returns the objects that Flux reads back when it has printed one. An
// object with a list of items is taken for those (hr-object-with-items).
func Reprint(text string) ([]map[string]any, error) {
	r, err := Resource(text)
	if err != nil {
		return nil, err
	}
	printed, err := r.AsYAML()
	if err != nil {
		return nil, err
	}
	objects, err := ssa.ReadObjects(bytes.NewReader(printed))
	contents := make([]map[string]any, len(objects))
	for i, o := range objects {
		contents[i] = o.Object
	}
	return contents, err
}
