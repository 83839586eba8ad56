package diff

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A Rule finds one sort of danger. Each is in the file of its code, which [diag.Dangers] declares.
type Rule struct {
	Code  string
	Check func(*comparison) []Finding
}

// Rules lists them all.
var Rules = []Rule{
	{diag.DataLoss, dataLoss},
	{diag.ImmutableField, immutableFields},
	{diag.NewSecret, newSecrets},
	{diag.Reinstall, reinstalls},
	{diag.Suspended, suspended},
}

func (c *comparison) finding(about manifest.ID, owner *scheduler.Unit, message, hint string) Finding {
	f := Finding{Object: about, Message: message, Hint: hint, Scope: c.scope(owner)}
	if owner != nil {
		f.Owner = c.unitName(owner)
	}
	return f
}

// Key returns the text by which a danger is accepted: CODE:KIND/NAMESPACE/NAME, or CODE:KIND/NAME.
func (f Finding) Key() string { return f.Code + ":" + f.Object.Kind + "/" + f.Object.NamespacedName() }

// CheckKeys refuses a text that is not the key of any danger.
func CheckKeys(keys []string) error {
	codes := diag.Dangers.IDs()
	for _, key := range keys {
		code, object, _ := strings.Cut(key, ":")
		parts := strings.Split(object, "/")
		if !slices.Contains(codes, code) || len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
			const format = "%q is not CODE:KIND/NAMESPACE/NAME or CODE:KIND/NAME\n  hint: the codes are %s"
			return fmt.Errorf(format, key, strings.Join(codes, ", "))
		}
	}
	return nil
}
