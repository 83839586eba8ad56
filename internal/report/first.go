// Package report prints the verdicts and findings of a result.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"flate/internal/diag"
	"flate/internal/simulate"
	"flate/internal/store"
)

// Problems prints each cause and each warning.
func Problems(out io.Writer, result *simulate.Result) error {
	for _, c := range result.Clusters {
		all := slices.Clone(c.Diagnostics)
		for _, u := range c.Causes() {
			all = append(all, u.Status.Causes...)
		}
		for _, u := range c.Units {
			all = append(all, u.Warnings...)
		}
		slices.SortFunc(all, diag.Compare)
		for _, d := range all {
			text := fmt.Sprintf("%s: %s: %s: %s [%s]\n  %s:%d %s\n  hint: %s\n", d.Severity, d.Unit, d.Subject(), d.Message, d.Code, d.File, d.Line, d.Field, d.Hint)
			if _, err := io.WriteString(out, Plain(text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// JSON prints the verdict of each Flux object.
func JSON(out io.Writer, result *simulate.Result) error {
	type object struct {
		Kind      string      `json:"kind"`
		Namespace string      `json:"namespace"`
		Name      string      `json:"name"`
		State     store.State `json:"state"`
		Ready     bool        `json:"ready"`
		Suspended bool        `json:"suspended"`
		Reason    string      `json:"reason"`
		Message   string      `json:"message"`
	}
	var objects []object
	for _, c := range result.Clusters {
		for _, u := range c.Listed() {
			s := u.Status
			objects = append(objects, object{u.ID.Kind, u.ID.Namespace, u.ID.Name, s.State, s.State == store.Ready, s.State == store.Suspended, s.Reason, s.Message})
		}
	}
	return json.NewEncoder(out).Encode(map[string][]object{"objects": objects})
}
