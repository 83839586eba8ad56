package lsp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/protocol"
)

const (
	release = "apps/base/cache.yaml"
	web     = "apps/base/web.yaml"
	apps    = "clusters/prod/apps.yaml"
)

func (c *client) expect(got, want string) {
	c.t.Helper()
	if got != want {
		c.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestDiagnosticsFollowUnsavedText(t *testing.T) {
	c := connect(t)
	c.expect(c.diagnostics(), "")

	// The finding lies in another file than the edit.
	c.edit("platform/settings.yaml", "DOMAIN:", "HOST:")
	const unset = web + ":18 empty-variable"
	c.expect(c.diagnostics(), unset)

	// A file that does not parse gets one message, and the others keep theirs.
	c.edit(release, "  interval: 1h", "  interval: [1h")
	c.expect(c.diagnostics(), release+":6 <nil>\n"+unset)
	c.edit(release, "[1h", "1h")
	c.expect(c.diagnostics(), unset)

	c.check(c.server.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: c.document("platform/settings.yaml")}))
	c.expect(c.diagnostics(), "")
}

func TestOfManyEditsTheLastCounts(t *testing.T) {
	c := connect(t)
	c.edit("apps/prod/web.yaml", "replicas: 3", "replicas: 0")
	for i := range 50 {
		c.edit("apps/prod/web.yaml", fmt.Sprint("replicas: ", -i), fmt.Sprint("replicas: ", -i-1))
	}
	c.expect(c.diagnostics(), "apps/prod/web.yaml:6 ReconciliationFailed")
	c.edit("apps/prod/web.yaml", "replicas: -50", "replicas: 2")
	c.expect(c.diagnostics(), "")
}

func TestAChangeOnDiskIsSeenWithoutAMessage(t *testing.T) {
	c := connect(t)
	for c.diagnostics() == "" {
		// Saving again covers a watch that has only just begun.
		c.save("apps/prod/kustomization.yaml", "resources:\n  - absent.yaml\n  - web.yaml\n")
		select {
		case <-c.news:
		case <-time.After(time.Second):
		}
	}
	c.expect(c.diagnostics(), "apps/prod/kustomization.yaml:2 BuildFailed")
}

var documented = []string{
	"charts/cache/values.yaml", "image:\n  repository: registry.example.com/cache\n  # -- The version to run.\n  tag: \"7\"\nresources: {}\n",
	"charts/cache/values.schema.json", `{"properties": {"image": {"$ref": "#/$defs/image"}},
		"$defs": {"image": {"properties": {"pullPolicy": {"enum": ["Always", "Never"], "description": "When to pull."}}}}}`,
}

func TestHover(t *testing.T) {
	c := connect(t, documented...)
	c.edit(web, "https://", "𝄞𝄞𝄞𝄞𝄞𝄞𝄞𝄞://") // columns count the units of UTF-16
	c.expect(c.hover(web, "${REG"), "${REGION}\n\n\"north\", from Kustomization flux-system/apps at clusters/prod/apps.yaml:16")
	c.expect(c.hover(web, "${DOM"), "${DOMAIN}\n\n\"shop.example.com\", from ConfigMap flux-system/settings at platform/settings.yaml:7")
	c.expect(c.hover(web, "${TOK"), "${TOKEN}\n\n\"**REDACTED**\", from Secret flux-system/tokens at platform/settings.yaml:15")
	c.expect(c.hover(release, "  ta"), "image.tag\n\nThe version to run.\ndefault in cache 0.3.0: \"7\"\ncomes to \"7.4.1\"")
	c.edit("apps/prod/kustomization.yaml", "patches:\n",
		"patches:\n  - target: {name: cache}\n    patch: '- {op: replace, path: /spec/values/image/tag, value: v8}'\n")
	if got := c.hover(release, "  ta"); !strings.HasSuffix(got, `comes to "v8", set by spec.values at apps/prod/kustomization.yaml:8`) {
		t.Errorf("the patch is not named:\n%s", got)
	}
	for _, at := range [][3]string{{release, "name: cac", "HelmRelease shop/cache is ready"}, {apps, "name: platf", "Kustomization flux-system/platform is ready"}} {
		if got := c.hover(at[0], at[1]); !strings.HasPrefix(got, at[2]) {
			t.Errorf("%s: %q", at[1], got)
		}
	}
}

func TestHoverExplainsAWarning(t *testing.T) {
	c := connect(t)
	c.edit(web, "selector: {app: web}", "selector: {app: wbe}")
	if got := c.hover(web, "selector: {app: wb"); !strings.HasPrefix(got, "empty-selector: ") || !strings.Contains(got, "\nFix: ") {
		t.Errorf("got %q", got)
	}
}

func TestDefinition(t *testing.T) {
	c := connect(t, "platform/ingress.yaml", `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
`)
	for _, at := range [][3]string{
		{web, "${DOM", "platform/settings.yaml:7"},
		{apps, "name: platf", "clusters/prod/platform.yaml:4"},
		{apps, "name: tok", "platform/settings.yaml:12"},
		{apps, "./apps/", "apps/prod/kustomization.yaml:1"},
		{apps, "interval: 1", ""},
		{release, "name: cache-val", "apps/base/kustomization.yaml:7"},
		{"apps/prod/kustomization.yaml", "../ba", "apps/base/kustomization.yaml:1"},
		{"platform/ingress.yaml", "service: {name: w", "apps/base/web.yaml:25"},
		{"apps/base/kustomization.yaml", "=cache", "apps/base/cache-values.yaml:1"},
	} {
		params := &protocol.DefinitionParams{TextDocumentPositionParams: c.at(at[0], at[1])}
		found, _ := must[protocol.DefinitionResult](t)(c.server.Definition(t.Context(), params)).(protocol.LocationSlice)
		var places []string
		for _, l := range found {
			places = append(places, fmt.Sprint(nameIn(c.root, l.URI.FsPath()), ":", l.Range.Start.Line+1))
		}
		c.expect(at[1]+" "+strings.Join(places, " "), at[1]+" "+at[2])
	}
}

func TestCompletion(t *testing.T) {
	c := connect(t, documented...)
	c.diagnostics()
	for _, typed := range []struct{ file, old, now, want string }{
		{release, "7.4.1", "7.4.1\n      pu", "pullPolicy: |repository: "},
		{release, "7.4.1", "7.4.1\n    ", "resources: "},
		{release, "7.4.1", "7.4.1\n      pullPolicy: A", "Always|Never"},
		{release, "image:\n      tag: 7.4.1", "im", "image: |resources: "},
		{release, "image:\n      tag: 7.4.1", "image: {t", "pullPolicy: |repository: |tag: "},
		{web, "${TOKEN}", "${T", "DOMAIN|REGION|TOKEN"},
		{apps, "- name: platform", "- name: p", "flux-system|platform"},
		{"apps/prod/kustomization.yaml", "../base", "../base/c", "../base/cache-values.yaml|../base/cache.yaml|../base/web.yaml"},
	} {
		c.edit(typed.file, typed.old, typed.now)
		params := &protocol.CompletionParams{TextDocumentPositionParams: c.at(typed.file, typed.now)}
		items, _ := must[protocol.CompletionResult](t)(c.server.Completion(t.Context(), params)).(protocol.CompletionItemSlice)
		var texts []string
		for _, item := range items {
			edit, _ := item.TextEdit.(*protocol.TextEdit)
			texts = append(texts, edit.NewText)
		}
		c.expect(typed.now+" "+strings.Join(texts, "|"), typed.now+" "+typed.want)
		c.edit(typed.file, typed.now+"\n", typed.old+"\n")
	}
}

// action returns the one at a text whose title starts so.
func (c *client) action(name, text, title string) *protocol.CodeAction {
	c.t.Helper()
	at := c.at(name, text)
	params := &protocol.CodeActionParams{TextDocument: at.TextDocument, Range: protocol.Range{Start: at.Position, End: at.Position}}
	var titles []string
	for _, one := range must[[]protocol.CommandOrCodeAction](c.t)(c.server.CodeAction(c.t.Context(), params)) {
		if action, ok := one.(*protocol.CodeAction); ok {
			if titles = append(titles, action.Title); strings.HasPrefix(action.Title, title) {
				return action
			}
		}
	}
	c.t.Fatalf("no %q among %q for:\n%s", title, titles, c.diagnostics())
	return nil
}

func TestAFixEndsItsFinding(t *testing.T) {
	c := connect(t)
	for _, mistake := range []struct{ file, old, now, fix string }{
		{apps, "./apps/prod", "./apps/prdo", "Change prdo to prod"},
		{apps, "- name: platform", "- name: platfrom", "Change platfrom to platform"},
		{web, "selector: {app: web}", "selecter: {app: web}", "Change selecter to selector"},
		{web, "https://", "https://${ZONE}", "Silence empty-variable for this Deployment"},
	} {
		c.edit(mistake.file, mistake.old, mistake.now)
		for _, edits := range c.action(mistake.file, mistake.now, mistake.fix).Edit.Changes {
			c.apply(mistake.file, edits[0])
		}
		c.expect(c.diagnostics(), "")
	}
}

func TestAWarningIsSilencedInTheConfigurationFile(t *testing.T) {
	c := connect(t)
	c.edit(web, "${TOKEN}", "${ZONE}")
	change, _ := c.action(web, "${ZONE}", "Silence empty-variable in .flate.yaml").Edit.DocumentChanges[0].(*protocol.TextDocumentEdit)
	edit, _ := change.Edits[0].(*protocol.TextEdit)
	c.save(".flate.yaml", edit.NewText)
	c.check(c.server.DidSave(t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: change.TextDocument.TextDocumentIdentifier}))
	c.expect(c.diagnostics(), "")
}

func TestARenderIsShownWithItsSecretsMasked(t *testing.T) {
	c := connect(t)
	for _, file := range []string{release, web} {
		argument := must[[]byte](t)(protocol.Marshal(c.document(file).URI))
		params := &protocol.ExecuteCommandParams{Command: renderCommand, Arguments: []protocol.LSPAny{argument}}
		must[protocol.LSPAny](t)(c.server.ExecuteCommand(t.Context(), params))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	var kinds []string
	for line := range strings.Lines(strings.Join(c.shown, "")) {
		if kind, ok := strings.CutPrefix(line, "kind: "); ok {
			kinds = append(kinds, strings.TrimSpace(kind))
		}
	}
	if !slices.Equal(kinds, []string{"HelmRelease", "StatefulSet", "Deployment", "Service"}) || strings.Contains(c.shown[1], "open-sesame") {
		t.Errorf("shown:\n%s", c.shown)
	}
}
