package diff_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"flate/internal/analysis/diff"
	"flate/internal/diag"
	"flate/internal/manifest"
)

// step matches what a hint asks for: an annotation, on the danger's object unless it names one to keep.
var step = regexp.MustCompile(`(?:keep (\w+) (?:[\w-]+/)?([\w.-]+): )?first merge a change that only gives it the annotation ([\w./-]+: \w+)`)

// annotate gives an object of the tree an annotation.
func (r repo) annotate(kind, name, annotation string) repo {
	edited := repo{}
	at := regexp.MustCompile(`kind: ` + kind + `\nmetadata: \{(namespace: [\w-]+, )?name: ` + name + `\b`)
	for file, text := range r {
		edited[file] = at.ReplaceAllString(text, "${0}, annotations: {"+annotation+"}")
	}
	return edited
}

func losses(r *diff.Review) []diff.Finding {
	return slices.DeleteFunc(r.Dangers, func(f diff.Finding) bool { return f.Code != diag.DataLoss })
}

func TestTheStepsOfAHintKeepTheData(t *testing.T) {
	other := app.with("clusters/prod/other.yaml", kustomization("other", "prune: true"), "other/a.yaml", configMap("other", "a: b"))
	namespaced := app.with("app/data.yaml",
		strings.Replace(claim("data"), "flux-system", "web", 1)+"---\napiVersion: v1\nkind: Namespace\nmetadata: {name: web}\n")
	released := chart.with(entry, kustomization("app", "prune: true"), "app/release.yaml", release("web", ""), "app/a.yaml", configMap("a", ""),
		"clusters/prod/other.yaml", kustomization("other", "prune: true"), "other/a.yaml", configMap("other", "a: b"))
	for name, s := range map[string]struct{ before, after repo }{
		"a removed claim":           {app, app.with("app/data.yaml", "")},
		"a removed Kustomization":   {app, app.with(entry, "")},
		"a renamed Kustomization":   {app, app.with(entry, strings.Replace(app[entry], "name: app", "name: shop", 1))},
		"a moved claim":             {other, other.with("app/data.yaml", "", "other/data.yaml", claim("data"))},
		"a claim and its namespace": {namespaced, namespaced.with("app/data.yaml", "")},
		"a removed release":         {chart, chart.with(entry, "")},
		"a renamed release":         {chart, chart.with(entry, release("shop", "values: {level: info}"))},
		"a moved release":           {released, released.with("app/release.yaml", "", "other/release.yaml", release("web", ""))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dangers := losses(review(t, s.before, s.after, diff.Options{}))
			i := slices.IndexFunc(dangers, func(f diff.Finding) bool { return f.Object.Kind == "PersistentVolumeClaim" })
			if i < 0 {
				t.Fatalf("the claim is in no danger: %v", dangers)
			}
			first, second := s.before, s.after
			for _, m := range step.FindAllStringSubmatch(dangers[i].Hint, -1) {
				id := manifest.ID{Kind: m[1], Name: m[2]}
				if id.IsZero() {
					id = dangers[i].Object
				}
				first, second = first.annotate(id.Kind, id.Name, m[3]), second.annotate(id.Kind, id.Name, m[3])
			}
			first, second = first.replace("1.0.0", "1.0.1"), second.replace("1.0.0", "1.0.1")
			if r := review(t, s.before, first, diff.Options{}); len(r.Dangers)+len(r.NewFailures) > 0 {
				t.Errorf("the first step of %q is not safe:\n%s", dangers[i].Hint, outline(r))
			}
			if r := review(t, first, second, diff.Options{}); len(losses(r)) > 0 {
				t.Errorf("the second step of %q is not safe:\n%s", dangers[i].Hint, outline(r))
			}
		})
	}
}

func TestForceLetsAnImmutableFieldChange(t *testing.T) {
	after := app.replace("app: web", "app: shop")
	hint := review(t, app, after, diff.Options{}).Dangers[0].Hint
	annotation := regexp.MustCompile(`annotation ([\w./-]+: \w+)`).FindStringSubmatch(hint)
	if annotation == nil {
		t.Fatalf("the hint names no annotation: %s", hint)
	}
	r := review(t, app, after.annotate("Deployment", "web", annotation[1]), diff.Options{})
	if len(r.Dangers)+len(r.NewFailures) > 0 || r.Plan.Recreate != 1 {
		t.Errorf("%s:\n%s", r.Plan, outline(r))
	}
}

func TestATeamAcceptsOneDangerAndNamesItsOwnKinds(t *testing.T) {
	before := app.with("app/ledger.yaml", object("example.com/v1", "Ledger", "books", ""))
	options := diff.Options{DataKinds: []string{"ledger.example.com"}, Accept: []string{"data-loss:PersistentVolumeClaim/flux-system/data"}}
	r := review(t, before, app.with("app/data.yaml", ""), options)
	if left := r.Unaccepted(); len(r.Dangers) != 2 || len(left) != 1 || left[0].Object.Name != "books" {
		t.Errorf("dangers: %v", r.Dangers)
	}
}
