package placeholder

import (
	"regexp"
	"slices"
	"strings"
)

// ReadBy reports whether CEL expressions can have looked at a placeholder in raw YAML: whether they name a field
// that holds one.
func ReadBy(expressions string, value any) bool { return readBy(expressions, "", value) }

func readBy(expressions, key string, value any) bool {
	switch value := value.(type) {
	case string:
		return In(value) && strings.Contains(expressions, key)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return readBy(expressions, key, item) })
	case map[string]any:
		ranges := slices.Contains(usersMaps, key) && takesWhole(expressions, key)
		for name, item := range value {
			if readBy(expressions, name, item) || ranges && readBy(expressions, key, item) {
				return true
			}
		}
	}
	return false
}

// usersMaps holds those whose keys are the user's, so that an expression may range over them.
var usersMaps = []string{"data", "labels", "annotations", "nodeSelector", "matchLabels"}

// oneEntry matches what follows a map of which a named entry is taken.
var oneEntry = regexp.MustCompile(`^(\.\??\w+([^\w(]|$)|\[\??['"])`)

func takesWhole(expressions, name string) bool {
	_, rest, found := strings.Cut(expressions, name)
	for ; found; _, rest, found = strings.Cut(rest, name) {
		if !oneEntry.MatchString(rest) {
			return true
		}
	}
	return false
}
