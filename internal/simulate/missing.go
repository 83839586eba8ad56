package simulate

import (
	"maps"
	"slices"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
)

// Missing is what a cluster needs from outside Git, as far as a run can tell.
type Missing struct {
	Objects []MissingObject
	// Namespaces and APIs are known only if the API server has judged a cluster that has no failure.
	Namespaces, APIs []string
}

// A MissingObject is a ConfigMap or Secret that was taken to exist. It is masked.
type MissingObject struct {
	ID manifest.ID
	// Masked tells that a secret value went into the ID.
	Masked bool
	// Keys holds the variables that were taken from it, and [placeholder.AnyKey] if it is read in other ways too.
	Keys    []string
	Readers []manifest.ID
	// Doubt is set if the tree has an object that was probably meant instead.
	Doubt string
}

// Missing returns what the run had to assume: see [Settings.Assume].
func (c *Cluster) Missing() Missing {
	var m Missing
	ids := slices.Clone(c.assumed)
	for _, u := range c.Units {
		for _, d := range u.Warnings {
			if d.Code == diag.UnknownCopySource {
				ids = append(ids, d.Related)
			}
		}
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	for _, id := range slices.Compact(ids) {
		m.Objects = append(m.Objects, c.missingObject(id))
	}
	if c.Verdict() == Red {
		return m // what has failed might have brought the rest
	}
	namespaces, apis := map[string]bool{}, map[string]bool{}
	for _, u := range c.Units {
		for _, d := range u.Warnings {
			switch {
			case d.Object == nil || u.Target != "" || placeholder.In(d.Object.ID.Namespace) || len(d.Object.Secrets) > 0:
			case d.Code == diag.MissingNamespace:
				namespaces[d.Object.ID.Namespace] = true
			case d.Code == diag.UnknownKind:
				apis[d.Object.APIVersion+"/"+d.Object.ID.Kind] = true
			}
		}
	}
	m.Namespaces, m.APIs = slices.Sorted(maps.Keys(namespaces)), slices.Sorted(maps.Keys(apis))
	return m
}

func (c *Cluster) missingObject(id manifest.ID) MissingObject {
	o := MissingObject{ID: id}
	keys, readWhole := map[string]bool{}, false
	var quotes redact.Quotes
	for _, u := range c.Units {
		if !slices.Contains(u.Reads, id) {
			continue
		}
		o.Readers, quotes = append(o.Readers, c.secretNames.ID(u.ID)), append(quotes, c.quotesOf(u)...)
		detail, substitutes := u.Detail.(*kustomization.Detail)
		readWhole = readWhole || !substitutes
		if substitutes {
			for name, variable := range detail.Variables {
				if variable.From == id {
					keys[name] = true
				}
			}
		}
	}
	o.Keys = slices.Sorted(maps.Keys(keys))
	if readWhole && len(keys) > 0 {
		o.Keys = append(o.Keys, placeholder.AnyKey)
	}
	o.ID.Namespace, o.ID.Name = quotes.Text(id.Namespace), quotes.Text(id.Name)
	o.Masked = o.ID != id
	if hint, near := c.hintAbsent(id); near {
		o.Doubt = c.maskText(hint, quotes, nil)
	} else if c.MayProvide(id) {
		o.Doubt = "it may come from a source that could not be reached"
	}
	return o
}
