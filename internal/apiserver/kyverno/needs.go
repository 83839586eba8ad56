package kyverno

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"

	"flate/internal/manifest"
)

// What a rule can need besides the object.
const (
	needsCluster   = "it reads from a live cluster, or calls a service"
	needsRegistry  = "it would call out to a registry"
	needsRequester = "it depends on who sends the request"
)

// needs returns why the program cannot be given a part of a policy, or "". Kyverno
// reads field names in any case, so this does too, and at any depth.
func needs(value any) string {
	switch value := value.(type) {
	case string:
		if requester.MatchString(value) {
			return needsRequester
		}
	case []any:
		for _, item := range value {
			if why := needs(item); why != "" {
				return why
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if why := fieldNeeds(key, value[key]); why != "" {
				return why
			}
		}
	}
	return ""
}

var requester = regexp.MustCompile(`request\.(userInfo|roles|clusterRoles)|\{\{\s*serviceAccountName`)

func fieldNeeds(key string, value any) string {
	is := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(key, name) })
	}
	text, isText := value.(string)
	switch {
	case is("verifyImages", "manifests"):
		return needsRegistry
	case is("paramKind", "paramRef"), is("foreach") && isText: // a variable could fill in anything
		return needsCluster
	case is("context"):
		return contextNeeds(value)
	case is("match", "exclude") && namesRequester(value):
		return needsRequester
	case is("expression", "messageExpression", "valueExpression") && isText:
		return expressionNeeds(text)
	}
	return needs(value)
}

// contextNeeds allows only the entries that define a variable.
func contextNeeds(entries any) string {
	if _, isList := entries.([]any); !isList && entries != nil {
		return needsCluster
	}
	for _, entry := range manifest.Field[[]any](entries) {
		fields, isMap := entry.(map[string]any)
		others := maps.Clone(fields)
		delete(others, "name")
		delete(others, "variable")
		switch {
		case others["imageRegistry"] != nil:
			return needsRegistry
		case !isMap || len(others) > 0:
			return needsCluster
		}
	}
	return needs(entries)
}

func namesRequester(match any) bool {
	filters := slices.Concat(manifest.Field[[]any](match, "any"), manifest.Field[[]any](match, "all"), []any{match})
	return slices.ContainsFunc(filters, func(filter any) bool {
		has := func(field string) bool { return len(manifest.Field[[]any](filter, field)) > 0 }
		return has("subjects") || has("roles") || has("clusterRoles")
	})
}

// outsideNames holds, in lower case, the variables and functions of CEL that reach beyond the object.
var outsideNames = map[string]string{
	"http": needsCluster, "resource": needsCluster, "globalcontext": needsCluster, "generator": needsCluster,
	"authorizer": needsRequester, "getmetadata": needsRegistry,
}

func expressionNeeds(text string) (why string) {
	if requester.MatchString(text) {
		return needsRequester
	}
	p, _ := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true)) // valid options
	parsed, errs := p.Parse(common.NewTextSource(text))
	if len(errs.GetErrors()) > 0 {
		return "flate cannot tell what one of its expressions reads"
	}
	ast.PreOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := strings.TrimPrefix(e.AsIdent(), ".")
		if e.Kind() == ast.CallKind {
			name = e.AsCall().FunctionName()
		}
		if why == "" {
			why = outsideNames[strings.ToLower(name)]
		}
	}))
	return why
}
