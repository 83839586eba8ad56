// Package stream prints rendered objects, each with a word on where it came from.
package stream

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"flate/internal/manifest"
)

// An Item is an object as one owner applies it.
type Item struct {
	Object *manifest.Object `json:"-"`
	// Cluster is set where there are several, and Target for an object that is applied through a kubeConfig.
	Cluster string      `json:"cluster,omitempty"`
	Owner   manifest.ID `json:"owner"`
	Target  string      `json:"target,omitempty"`
}

// YAML prints a document for each item, under a comment that names its owner.
func YAML(out io.Writer, items []Item) error {
	var text []byte
	for _, item := range items {
		text = append(append(text[:0], "---\n# Source: "...), oneLine(item.source())...)
		if item.Object.Seeded {
			text = append(text, "\n# Holds predictable stand-ins for random values: do not apply it."...)
		}
		text = manifest.AppendYAML(append(text, '\n'), item.Object)
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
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

// JSON prints a Kubernetes List. Its further field, origins, has an entry for each item.
func JSON(out io.Writer, items []Item) error {
	type origin struct {
		Item
		Template string `json:"template,omitempty"`
		Seeded   bool   `json:"seeded,omitempty"`
	}
	list := struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Items      []json.RawMessage `json:"items"`
		Origins    []origin          `json:"origins"`
	}{"v1", "List", make([]json.RawMessage, len(items)), make([]origin, len(items))}
	for i, item := range items {
		list.Items[i], list.Origins[i] = []byte(item.Object.JSON()), origin{item, item.Object.Origin.Template, item.Object.Seeded}
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(list)
}
