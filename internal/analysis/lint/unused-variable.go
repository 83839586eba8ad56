package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"flate/internal/controllers/kustomization"
	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/scheduler"
)

func (l *Linter) findUsedVariables() map[string]bool {
	used := map[string]bool{}
	for _, c := range l.clusters {
		for _, u := range c.Units {
			if detail, ok := u.Detail.(*kustomization.Detail); ok {
				for name, v := range detail.Variables {
					used[name] = used[name] || !v.From.IsZero()
				}
			}
		}
	}
	return used
}

// unusedVariable finds the entries of postBuild.substitute that nothing reads. A name that other
// builds read is a habit of the repository, or is handed to every child, unless there are signs of a mistake.
func unusedVariable(c *Cluster) {
	for _, u := range c.Units {
		detail, ok := u.Detail.(*kustomization.Detail)
		if !ok || !u.Complete {
			continue
		}
		given := manifest.Strings(u.Object.Content(), "spec", "postBuild", "substitute")
		var unset []string
		for name, v := range detail.Variables {
			if v.From.IsZero() {
				unset = append(unset, name)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if _, isUsed := detail.Variables[name]; isUsed || mentionsVariable(detail, name) {
				continue
			}
			hint := ""
			if near := nearest(name, unset); near != "" && !c.linter.usedVariables()[name] {
				hint = fmt.Sprintf("did you mean %q?", near)
			} else if child := c.childWanting(u, name); child != nil {
				hint = fmt.Sprintf("%s reads it, and is not handed its parent's variables: set it there", child.ID)
			}
			// Without any variable Flux would not put in the defaults.
			isSwitch := len(given) == 1 && (len(unset) > 0 || strings.Contains(strings.ToLower(name), "subst"))
			isHabit := c.linter.usedVariables()[name] || c.linter.repository().isInUnreadFile("${"+name)
			if hint != "" || !isSwitch && !isHabit {
				c.raise(diag.Diagnostic{
					Unit: u.ID, Field: "spec.postBuild.substitute." + name, Hint: hint,
					Message: fmt.Sprintf("nothing that it builds reads the variable %s", name),
				})
			}
		}
	}
}

// mentionsVariable also finds a variable in the default of another, and in an object that is exempt from substitution.
func mentionsVariable(detail *kustomization.Detail, name string) bool {
	for _, o := range detail.Built {
		if o.Defines == nil && hasWord(o.JSON(), "${"+name) {
			return true
		}
	}
	return false
}

// childWanting returns a Kustomization that u applies and whose build reads a variable which it is not given, or nil.
func (c *Cluster) childWanting(u *scheduler.Unit, name string) *scheduler.Unit {
	for _, o := range u.Children {
		child := c.Unit(o.ID)
		if child == nil || child == u {
			continue
		}
		detail, ok := child.Detail.(*kustomization.Detail)
		if ok && detail.Variables[name].From.IsZero() && mentionsVariable(detail, name) {
			return child
		}
	}
	return nil
}
