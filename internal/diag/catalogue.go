package diag

import "slices"

// A Kind is one sort of warning.
type Kind struct {
	// ID is stable: users write it in flags, configuration and annotations.
	ID      string
	Summary string
}

// Catalogue lists every kind of warning, in the order of their declarations.
var Catalogue []Kind

// Lookup returns the kind of warning with an id.
func Lookup(id string) (Kind, bool) {
	i := slices.IndexFunc(Catalogue, func(k Kind) bool { return k.ID == id })
	if i < 0 {
		return Kind{}, false
	}
	return Catalogue[i], true
}

// declare adds a warning to the catalogue, and returns its id.
func declare(id, summary string) string {
	Catalogue = append(Catalogue, Kind{id, summary})
	return id
}
