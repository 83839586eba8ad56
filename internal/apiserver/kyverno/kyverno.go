// Package kyverno has Kyverno's own program judge objects by a cluster's policies. Call [Find], then [Program.Check].
//
// The program gets no secret value, none of the user's variables, and no rule that could make a request.
package kyverno

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flate/internal/diag"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/manifest/redact"
	"flate/internal/store"
)

// A Subject is an object to judge.
type Subject struct {
	*manifest.Object
	// Stored is its content with the API server's defaults, which is what a webhook sees.
	Stored map[string]any
	// BuiltIn tells that its kind is one of Kubernetes.
	BuiltIn bool
}

// A Finding is about a subject, or about a policy that is not checked.
type Finding struct {
	diag.Diagnostic
	// OnlyNew tells that the rule lets an object keep a violation that it already has.
	OnlyNew bool
}

// Check judges subjects by the policies and exceptions that cluster shows.
// An error means that the program failed, and says nothing about them.
func (p *Program) Check(ctx context.Context, cluster *store.Reader, subjects []Subject) ([]Finding, error) {
	set := readPolicies(cluster)
	filters := readFilters(cluster)
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool {
		return filters.exclude(s.ID) || s.Defines != nil && !set.mayMatchCRDs()
	})
	var found []Finding
	for _, c := range set.calls(subjects) {
		answer, err := p.ask(ctx, c)
		if err != nil {
			return nil, err
		}
		for i, why := range answer.Skipped {
			c.policies[i].leaveOut("", why)
		}
		for _, result := range answer.Results {
			found = append(found, set.judge(c, result)...)
		}
	}
	return append(found, set.notChecked()...), nil
}

// A call is one run of the program.
type call struct {
	// policies holds the exceptions too.
	policies   []*policy
	subjects   []Subject
	namespaces []*manifest.Object
}

// calls returns one, or two if there are policies in CEL: those make the program pass over kinds that it does not know.
func (set *policySet) calls(subjects []Subject) []call {
	usable := slices.DeleteFunc(slices.Clone(set.all), func(p *policy) bool { return p.content == nil })
	classic := slices.DeleteFunc(slices.Clone(usable), (*policy).isCEL)
	calls := []call{{usable, subjects, set.namespaces}}
	if len(classic) < len(usable) {
		calls[0].subjects = slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool { return !s.BuiltIn })
		custom := slices.DeleteFunc(slices.Clone(subjects), func(s Subject) bool { return s.BuiltIn })
		calls = append(calls, call{classic, custom, set.namespaces})
	}
	judges := func(p *policy) bool { return !p.isException() }
	return slices.DeleteFunc(calls, func(c call) bool {
		return len(c.subjects) == 0 || !slices.ContainsFunc(c.policies, judges)
	})
}

// judge turns a result that is no pass into a finding.
func (set *policySet) judge(c call, r result) []Finding {
	p := set.named(r.Policy, r.isCEL())
	at := slices.IndexFunc(c.subjects, func(s Subject) bool { return r.isAbout(redact.ID(s.Object)) })
	if p == nil || at < 0 {
		return nil
	}
	s := c.subjects[at]
	name := strings.TrimSuffix(p.ID.Kind+" "+r.Policy+", rule "+r.Rule, ", rule ")
	d := diag.Diagnostic{Object: s.Object, Field: fieldIn(s.Stored, r.Message), Certainty: diag.Certain}
	d.Message = fmt.Sprintf("Kyverno's %s: %s", name, strings.TrimPrefix(r.Message, "validation error: "))
	rule := p.rule(r.Rule)
	switch {
	case r.Result == "error":
		d = d.Downgrade(diag.NotChecked, "the rule could not be evaluated without a cluster")
	case !p.enforces(rule, set.namespace(s.ID)):
		d = d.Downgrade(diag.PolicyWarning, "the rule only audits, so the object is admitted")
	case p.hasUnknownValues() || s.isUnknownAt(d.Field):
		d = d.Downgrade(diag.Uncertain, "Kyverno is not shown secret or unknown values, and the real ones may pass")
	case set.mayBeMutated(s, r.Rule):
		d = d.Downgrade(diag.Uncertain, "a rule that is not checked may change the object so that it passes")
	default:
		d.Severity, d.Hint = diag.Error, "change the object, or add a PolicyException for it"
	}
	allowExisting, _ := manifest.ValueAt(rule, "validate.allowExistingViolations")
	return []Finding{{d, !p.isCEL() && allowExisting != false}}
}

// stored returns the object as a webhook sees it.
func (s Subject) stored() *manifest.Object {
	stored, _ := s.Edit(func(content map[string]any) { // it has been JSON
		clear(content)
		maps.Copy(content, s.Stored)
	})
	return stored
}

// isUnknownAt reports whether the program has seen a mask or a placeholder at a field, or anywhere if that is "".
func (s Subject) isUnknownAt(field string) bool {
	var value any = s.Stored
	var path []string
	if field != "" {
		path = manifest.PathKeys(value, field)
		value, _ = manifest.ValueAt(value, field)
	}
	isMasked := slices.ContainsFunc(redact.Marks(s.stored()), func(m manifest.Mark) bool { return m.Overlaps(path) })
	isData := s.ID.Is(manifest.Secret) && (field == "" || path[0] == "data")
	return isMasked || isData || placeholder.In(document(value))
}

var failedAt = regexp.MustCompile(`failed at path /(\S*)`)

// fieldIn returns the field that a message names, or "". Kyverno does not escape the slashes in a key.
func fieldIn(content map[string]any, message string) (field string) {
	match := failedAt.FindStringSubmatch(message)
	if match == nil {
		return ""
	}
	var value any = content
	for rest := strings.TrimSuffix(match[1], "/"); rest != ""; {
		key, after, _ := strings.Cut(rest, "/")
		list, isList := value.([]any)
		index, err := strconv.Atoi(key)
		if isList && err == nil && index >= 0 && index < len(list) {
			field, value, rest = field+"["+key+"]", list[index], after
			continue
		}
		entries, _ := value.(map[string]any)
		if _, isKey := entries[rest]; isKey {
			key, after = rest, ""
		}
		field, value, rest = field+"."+key, entries[key], after
	}
	return strings.TrimPrefix(field, ".")
}
