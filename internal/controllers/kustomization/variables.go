package kustomization

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"flate/internal/diag"
	"flate/internal/facts"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

// variables holds what spec.postBuild provides.
type variables struct {
	values map[string]Variable
	// open is the last promised object that may hold any key.
	open manifest.ID
	// strict makes an unset variable an error, and always substitutes even with no variable.
	strict, always bool
	// mayBeStrict says that only an assumed version of Flux would make it strict, and a guess fails nothing.
	mayBeStrict bool
	// noNegativeLength fails ${NAME:1:-1}, on which the controller crashes.
	noNegativeLength bool
	// defaulted holds the variables that are not looked for in open, since every use has a default.
	defaulted []string

	// used collects what was looked up.
	used map[string]Variable
	// missing lists the entries of substituteFrom that are required and absent.
	missing  []missingSource
	warnings []diag.Diagnostic
}

type missingSource struct {
	id    manifest.ID
	field string
	// own is set if this Kustomization renders it.
	own bool
}

// loadVariables reads substituteFrom in order, and then substitute. Later ones win.
func (k *reconciliation) loadVariables(r *store.Reader, objects []rendered) *variables {
	v := &variables{
		values: map[string]Variable{}, used: map[string]Variable{},
		strict: k.Facts.Kustomize.Gates[facts.GateStrictSubstitutions], always: k.spec.PostBuild.SubstituteStrategy == "Always",
		noNegativeLength: !k.Facts.Has(facts.NegativeLength) && !k.Facts.FluxAssumed,
	}
	isChosen := slices.Contains(k.Facts.Kustomize.Chosen, facts.GateStrictSubstitutions)
	if v.strict && k.Facts.FluxAssumed && !isChosen && !k.Facts.Strict {
		v.strict, v.mayBeStrict = false, true
	}
	for i, ref := range k.spec.PostBuild.SubstituteFrom {
		id := manifest.GroupKind{Kind: ref.Kind}.Named(k.object.ID.Namespace, ref.Name)
		field := fmt.Sprintf("spec.postBuild.substituteFrom[%d]", i)
		source, found := r.Get(id)
		own := slices.IndexFunc(objects, func(o rendered) bool { return o.plain.ID == id })
		// A running cluster had such an object made by hand (field-settings-from-own-output).
		if !ref.Optional && own >= 0 && !k.Facts.Strict && !r.WithoutOwn().Exists(id) {
			v.warnings = append(v.warnings, diag.Diagnostic{
				Code: diag.SelfSeeded, Field: field, Message: selfSeeded(id), Hint: selfSeededHint,
			})
			if !found {
				source, found = objects[own].plain, true
			}
		}
		switch {
		case found:
			v.add(id, source.Data(), redact.Data(source))
			if placeholder.HoldsAnyKey(source) {
				v.open = id
			}
		case !ref.Optional:
			v.missing = append(v.missing, missingSource{id, field, own >= 0})
		}
	}
	shown := map[string]string{}
	for name, value := range k.spec.PostBuild.Substitute {
		shown[name] = redact.Text(k.object.Secrets, value, "spec", "postBuild", "substitute", name)
	}
	v.add(k.object.ID, k.spec.PostBuild.Substitute, shown)
	if !v.open.IsZero() {
		v.preferDefaults(objects)
	}
	return v
}

// preferDefaults takes it that an object whose keys are not known lacks the variables that always have a default.
func (v *variables) preferDefaults(objects []rendered) {
	_, v.defaulted = v.notProvided(objects)
	if len(v.defaulted) == 0 {
		return
	}
	v.warnings = append(v.warnings, diag.Diagnostic{
		Code: diag.AssumedDefault, Field: "spec.postBuild.substituteFrom", Related: v.open,
		Message: fmt.Sprintf("the keys of %s are not known, so these variables are taken to have their defaults: %s",
			v.open, strings.Join(v.defaulted, ", ")),
		Hint: "list its keys in a stand-in in .flate.yaml",
	})
}

func selfSeeded(id manifest.ID) string {
	return fmt.Sprintf("it reads %s, which only it applies: unless that was created by hand, it never starts", id)
}

const selfSeededHint = "set optional: true, move the object to a Kustomization of its own, or add it to the file of --cluster-state"

func (v *variables) add(from manifest.ID, data, shown map[string]string) {
	for name, value := range data {
		v.values[name] = Variable{
			Value: strings.ReplaceAll(value, "\n", ""), Shown: strings.ReplaceAll(shown[name], "\n", ""), From: from,
		}
	}
}

// active reports whether substitution runs at all (ks-subst-no-variables).
func (v *variables) active() bool { return len(v.values) > 0 || v.always || !v.open.IsZero() }

// lookup returns a variable. One that a promised object may hold is unknown, which is not unset.
func (v *variables) lookup(name string) (Variable, bool) {
	variable, set := v.values[name]
	if !set && !v.open.IsZero() && !slices.Contains(v.defaulted, name) {
		unknown := placeholder.For(v.open.String(), name)
		variable, set = Variable{Value: unknown, Shown: unknown, From: v.open}, true
	}
	v.used[name] = variable
	return variable, set
}

var variableName = regexp.MustCompile(`^[_A-Za-z][_A-Za-z0-9]*$`)

// checkNames refuses any invalid name, used or not (ks-subst-invalid-name).
func (v *variables) checkNames() *store.Status {
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if !variableName.MatchString(name) {
			return new(store.Fail(meta.BuildFailedReason,
				"post build failed: envsubst error: '%s' var name is invalid, must match '%s'", name, variableName).
				At("spec.postBuild", "every key of "+v.values[name].From.String()+" becomes a variable; rename this one or move it elsewhere"))
		}
	}
	return nil
}

// reference matches the start of an expansion, or an escaped dollar sign, which is none.
var reference = regexp.MustCompile(`\$\$|\$\{#?([_A-Za-z][_A-Za-z0-9]*)(:?[=+?-])?`)

// wanted returns the variables that objects use and nothing provides: those
// without a default, or if all have one, those.
func (v *variables) wanted(objects []rendered) []string {
	required, optional := v.notProvided(objects)
	if len(required) == 0 {
		return optional
	}
	return required
}

// notProvided returns, sorted, the variables that objects use and that have no known value.
// A variable is optional if each use gives it a default.
func (v *variables) notProvided(objects []rendered) (required, optional []string) {
	needed := map[string]bool{}
	for _, o := range objects {
		if exempt(o.plain) || !strings.Contains(o.plain.JSON(), "${") {
			continue
		}
		for _, match := range reference.FindAllStringSubmatch(o.plain.JSON(), -1) {
			name, operator := match[1], strings.TrimPrefix(match[2], ":")
			if _, set := v.values[name]; !set && name != "" {
				needed[name] = needed[name] || operator != "=" && operator != "-"
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needed)) {
		if needed[name] {
			required = append(required, name)
		} else {
			optional = append(optional, name)
		}
	}
	return required, optional
}

// missingStatus names each absent source.
func (v *variables) missingStatus() store.Status {
	first := v.missing[0].id
	status := store.Wait(first, meta.BuildFailedReason, "post build failed: substitute from '%s/%s' error: %s not found",
		first.Kind, first.Name, first)
	status.WaitsFor = nil
	for _, m := range v.missing {
		cause := diag.Diagnostic{Field: m.field, Message: m.id.String() + " not found"}
		if m.own {
			cause.Message, cause.Hint = selfSeeded(m.id), selfSeededHint
		}
		status.WaitsFor, status.Causes = append(status.WaitsFor, m.id), append(status.Causes, cause)
	}
	return status
}
