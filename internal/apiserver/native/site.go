package native

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"flate/internal/facts"
)

// A site is a field of the object being validated. Rules walk from site to
// site and record their complaints there, in the server's wording.
type site struct {
	path   *field.Path
	errs   *field.ErrorList
	server Server
	// updating is set if the object replaces a live one.
	updating bool
	// inPod is set in a Pod, and not in a template of one.
	inPod bool
	// addresses holds the IP addresses and ranges of the object that an update replaces.
	addresses distinct
}

func newSite(server Server) site {
	return site{errs: &field.ErrorList{}, server: server}
}

func (s site) has(feature facts.KubeFeature) bool { return s.server.Has(feature) }

func (s site) at(name string, more ...string) site {
	s.path = s.path.Child(name, more...)
	return s
}

func (s site) index(i int) site {
	s.path = s.path.Index(i)
	return s
}

func (s site) key(key string) site {
	s.path = s.path.Key(key)
	return s
}

func (s site) add(errs ...*field.Error)         { *s.errs = append(*s.errs, errs...) }
func (s site) invalid(value any, detail string) { s.add(field.Invalid(s.path, value, detail)) }
func (s site) required(detail string)           { s.add(field.Required(s.path, detail)) }
func (s site) forbidden(detail string)          { s.add(field.Forbidden(s.path, detail)) }

// requireIf complains of a missing field when missing is true.
func (s site) requireIf(missing bool, detail string) {
	if missing {
		s.required(detail)
	}
}

func (s site) forbidIf(present bool, detail string) {
	if present {
		s.forbidden(detail)
	}
}

func (s site) invalidIf(wrong bool, value any, detail string) {
	if wrong {
		s.invalid(value, detail)
	}
}

// A format lists what is wrong with a string.
type format func(string) []string

var (
	dnsLabel      format = validation.IsDNS1123Label
	dnsSubdomain  format = validation.IsDNS1123Subdomain
	qualifiedName format = validation.IsQualifiedName
	labelValue    format = validation.IsValidLabelValue
	portName      format = validation.IsValidPortName
	configKey     format = validation.IsConfigMapKey
)

func (s site) is(value string, f format) {
	for _, detail := range f(value) {
		s.invalid(value, detail)
	}
}

// may checks a string that can be left out.
func (s site) may(value string, f format) {
	if value != "" {
		s.is(value, f)
	}
}

// must checks a string that cannot be left out, against each of the formats.
func (s site) must(value string, formats ...format) {
	if value == "" {
		s.required("")
		return
	}
	for _, f := range formats {
		s.is(value, f)
	}
}

// ifSet checks a string behind a pointer, where even "" counts as given.
func (s site) ifSet(value *string, f format) {
	if value != nil {
		s.is(*value, f)
	}
}

func enum[T ~string](s site, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		s.add(field.NotSupported(s.path, string(value), allowed))
	}
}

func mustEnum[T ~string](s site, value T, allowed ...T) {
	if value == "" {
		s.required("")
		return
	}
	enum(s, value, allowed...)
}

func mayEnum[T ~string](s site, value T, allowed ...T) {
	if value != "" {
		enum(s, value, allowed...)
	}
}

func enumIfSet[T ~string](s site, value *T, allowed ...T) {
	if value != nil {
		enum(s, *value, allowed...)
	}
}

type integer interface{ ~int32 | ~int64 }

// atLeast and between accept a nil value.
func atLeast[T integer](s site, value *T, low T) {
	if value != nil && *value < low {
		s.invalid(*value, fmt.Sprintf("must be greater than or equal to %d", low))
	}
}

func between[T integer](s site, value *T, low, high T) {
	if value != nil && (*value < low || *value > high) {
		s.invalid(*value, fmt.Sprintf("must be between %d and %d, inclusive", low, high))
	}
}

func (s site) port(number int32) { between(s, &number, 1, 65535) }

func (s site) portOrName(port intstr.IntOrString) {
	if port.Type == intstr.Int {
		s.port(port.IntVal)
	} else {
		s.is(port.StrVal, portName)
	}
}

// countOrPercent checks an int-or-percent field and returns its number.
func (s site) countOrPercent(value *intstr.IntOrString, capped bool) int {
	switch {
	case value == nil:
		return 0
	case value.Type == intstr.Int:
		atLeast(s, &value.IntVal, 0)
		return int(value.IntVal)
	}
	s.is(value.StrVal, validation.IsValidPercent)
	n, _ := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	s.invalidIf(capped && n > 100, value.StrVal, "must not be greater than 100%")
	return n
}

func (s site) notNegative(q resource.Quantity) {
	if q.Sign() < 0 {
		s.invalid(q.String(), "must be greater than or equal to 0")
	}
}

func (s site) labels(labels map[string]string) {
	s.add(metavalidation.ValidateLabels(labels, s.path)...)
}

func (s site) selector(selector *metav1.LabelSelector) {
	s.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, s.path)...)
}

// A distinct holds the values that a field has had so far in a list.
type distinct map[string]bool

func (d distinct) add(s site, value string) {
	if d[value] {
		s.add(field.Duplicate(s.path, value))
	}
	d[value] = true
}

// exactlyOne takes, for each member of a union, whether it is set.
func (s site) exactlyOne(what string, set ...bool) {
	switch count(set...) {
	case 0:
		s.required("must specify a " + what)
	case 1:
	default:
		s.forbidden("may not specify more than 1 " + what)
	}
}

// chosen checks one member of a union that has a field to choose it, and reports whether it is there.
func (s site) chosen(isChosen, isSet bool) bool {
	s.requireIf(isChosen && !isSet, "must be given for this type")
	s.forbidIf(!isChosen && isSet, "may not be given for this type")
	return isSet
}

func count(set ...bool) (n int) {
	for _, isSet := range set {
		if isSet {
			n++
		}
	}
	return n
}

func noBacksteps(path string) []string {
	if slices.Contains(strings.Split(path, "/"), "..") {
		return []string{"must not contain '..'"}
	}
	return nil
}

func descendingPath(path string) []string {
	if strings.HasPrefix(path, "/") {
		return []string{"must be a relative path"}
	}
	return noBacksteps(path)
}

func unpadded(text string) []string {
	if text == "" || text != strings.TrimSpace(text) {
		return []string{"must not be empty, or have leading or trailing whitespace"}
	}
	return nil
}

func hostAndPort(address string) []string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return []string{"must be a host:port pair"}
	}
	return nil
}

func absolutePath(path string) []string {
	if !strings.HasPrefix(path, "/") {
		return []string{"must be an absolute path"}
	}
	return nil
}

func pathSegment(name string) []string {
	if name == "." || name == ".." || strings.ContainsAny(name, "/%") {
		return []string{"may not be '.' or '..' and may not contain '/' or '%'"}
	}
	return nil
}

func maxLength(n int) format {
	return func(value string) []string {
		if len(value) > n {
			return []string{validation.MaxLenError(n)}
		}
		return nil
	}
}

// anyCase applies f to the string in lower case.
func anyCase(f format) format {
	return func(value string) []string { return f(strings.ToLower(value)) }
}

// namePrefix is a subdomain that may end in a dash.
func namePrefix(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }
