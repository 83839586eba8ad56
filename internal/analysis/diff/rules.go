package diff

import (
	"fmt"
	"slices"
	"strings"

	"flate/internal/manifest"
	"flate/internal/scheduler"
)

// A Rule finds one sort of danger. Each is in the file of its code.
type Rule struct {
	Code  string
	Check func(*comparison) []Finding
}

// The codes of dangers.
const (
	DangerDataLoss  = "data-loss"
	DangerImmutable = "immutable-field"
	DangerNewSecret = "new-secret"
	DangerReinstall = "reinstall"
	DangerSuspended = "suspended"
)

// Rules lists them all.
var Rules = []Rule{
	{DangerDataLoss, dataLoss},
	{DangerImmutable, immutableFields},
	{DangerNewSecret, newSecrets},
	{DangerReinstall, reinstalls},
	{DangerSuspended, suspended},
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
	var codes []string
	for _, rule := range Rules {
		codes = append(codes, rule.Code)
	}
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
