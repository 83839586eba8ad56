package lint

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"flate/internal/analysis/lint/reference"
	"flate/internal/manifest"
)

// address matches SERVICE.NAMESPACE.svc, with what comes before and after it if that could continue a name.
var address = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w*$%})>-]?)([a-z][a-z0-9-]*)\.([a-z0-9][a-z0-9-]*)\.svc(?:\.cluster\.local)?(\.?[\w$*{-]?)`)
})

// addressRow judges an address as the table does a name.
var addressRow = &reference.Row{To: reference.Kinds{serviceKind}, Effect: "the address does not resolve"}

// danglingAddress finds the DNS names of Services that are not there.
func danglingAddress(c *Cluster) {
	absences := absences{Cluster: c, known: map[absenceKey]absence{}}
	for _, o := range c.objects {
		// A release's values count once they are rendered, and a certificate lists names that it may never need.
		isIdle := o.ID.Is(manifest.HelmRelease) || o.ID.Is(manifest.Kustomization) || o.ID.Is(manifest.ResourceSet) ||
			o.ID.Kind == "Certificate"
		if isIdle || o.Defines != nil || o.ID.Is(manifest.Secret) {
			continue
		}
		for _, at := range addressesIn(o.shown()) {
			name := at.service.Name + "." + at.service.Namespace + ".svc"
			if c.world(o).get(at.service) != nil || unknown(name) || !c.isEditable(o, name) {
				continue
			}
			if a := absences.of(o, reference.Reference{Row: addressRow, Target: at.service}); a.isMistake {
				message := fmt.Sprintf("it holds the address %s, but nothing provides %s", name, at.service)
				c.warnOnce(o, at.field, message, withEffect(a.hint, addressRow.Effect))
			}
		}
	}
}

// An addressAt is the address of a Service in a field.
type addressAt struct {
	field   string
	service manifest.ID
}

var addressesIn = manifest.Derive(func(o *manifest.Object) (found []addressAt) {
	if !strings.Contains(o.JSON(), ".svc") {
		return nil
	}
	manifest.Leaves(o.Content(), func(field string, leaf any) bool {
		text, _ := leaf.(string)
		if !strings.Contains(text, `"panels"`) { // a dashboard shows names, and connects to none
			for _, service := range servicesIn(text) {
				found = append(found, addressAt{field, service})
			}
		}
		return true
	})
	return found
})

// servicesIn returns those that a text has the addresses of, outside comments.
func servicesIn(text string) (found []manifest.ID) {
	for line := range strings.Lines(text) {
		if !strings.Contains(line, ".svc") {
			continue
		}
		line, _, _ = strings.Cut(" "+line, " #")
		for _, match := range address().FindAllStringSubmatch(line, -1) {
			before, name, namespace, after := match[1], match[2], match[3], match[4]
			if before >= "a" && before <= "z" {
				before, name = "", before+name
			}
			if before == "" && (after == "" || after == ".") {
				found = append(found, serviceKind.Named(namespace, name))
			}
		}
	}
	return found
}
