package diag

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind is one sort of warning or danger. Its texts are whole sentences.
type Kind struct {
	// ID is stable: users write it in flags, configuration and annotations.
	ID      string
	Summary string
	// Example is a case of it, Effect what then happens in the cluster, and Fix what to do.
	Example, Effect, Fix string
}

// Catalogue lists every kind of warning.
var Catalogue Kinds

// Dangers lists every kind of danger.
var Dangers Kinds

// Kinds is a list in the order of the ids.
type Kinds []Kind

// Lookup returns the kind with an id.
func (all Kinds) Lookup(id string) (Kind, bool) {
	i, found := all.search(id)
	if !found {
		return Kind{}, false
	}
	return all[i], true
}

// IDs returns those of all.
func (all Kinds) IDs() (ids []string) {
	for _, kind := range all {
		ids = append(ids, kind.ID)
	}
	return ids
}

func (all Kinds) search(id string) (int, bool) {
	return slices.BinarySearchFunc(all, id, func(k Kind, id string) int { return strings.Compare(k.ID, id) })
}

func (all *Kinds) add(kind Kind) string {
	i, _ := all.search(kind.ID)
	*all = slices.Insert(*all, i, kind)
	return kind.ID
}

// declare adds a warning to the catalogue, and returns its id.
func declare(kind Kind) string { return Catalogue.add(kind) }

func declareDanger(kind Kind) string { return Dangers.add(kind) }

// Guide returns all that there is to say about the kind, as plain text.
func (k Kind) Guide() string {
	return fmt.Sprintf("%s: %s\n\nExample: %s\nIn the cluster: %s\nFix: %s\n", k.ID, k.Summary, k.Example, k.Effect, k.Fix)
}
