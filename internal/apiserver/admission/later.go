package admission

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"flate/internal/apiserver/kinds"
	"flate/internal/apiserver/native"
	"flate/internal/diag"
)

// downgradeForLater turns into warnings the refusals of fields, choices and kinds that a
// Kubernetes or a Flux may have brought which is later than any that is simulated.
func (b *batch) downgradeForLater(s *subject, found []diag.Diagnostic) []diag.Diagnostic {
	if !native.Refused(found) {
		return found
	}
	provider, isNew := s.info.Provider, onlyNewWords(found)
	if provider == 0 {
		provider = kinds.MayBring(s.APIVersion, s.ID.Kind)
		isNew = found[0].Field == "apiVersion" && kinds.Definition(b.r, s.ID.GroupKind()) == nil
	}
	var hint string
	const format = "%s %s may have it, and flate knows %[1]s up to %[3]s: update flate"
	switch f := b.Facts; {
	case isNew && provider == kinds.Kubernetes && f.KubeIsLater():
		hint = fmt.Sprintf(format, "Kubernetes", f.Kube.Original(), fmt.Sprint("1.", f.KubeMinor()))
	case isNew && provider == kinds.Flux && f.LaterFlux != "":
		hint = fmt.Sprintf(format, "Flux", f.LaterFlux, f.FluxName())
	default:
		return found
	}
	for i, d := range found {
		if d.Severity == diag.Error {
			found[i] = d.Downgrade(diag.VersionDependent, hint)
		}
	}
	return found
}

// onlyNewWords reports whether all refusals are of fields, or of values in a list of choices, that the schema lacks.
func onlyNewWords(found []diag.Diagnostic) bool {
	return !slices.ContainsFunc(found, func(d diag.Diagnostic) bool {
		isNew := d.Refusal == diag.UnknownField || strings.Contains(d.Message, field.ErrorTypeNotSupported.String())
		return d.Severity == diag.Error && !isNew
	})
}
