package report_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"

	"flate/internal/simulate"
	"flate/internal/simulate/simtest"
	"flate/internal/views/report"
)

func write(t *testing.T, r *report.Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := report.Formats.Write(&out, format, report.Styled{Report: r}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNoFormatShowsASecretOrRunsACommand(t *testing.T) {
	r := report.New(simtest.Shop(t, `
-- platform/settings.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: flux-system}, data: {DOMAIN: example.com}}
---
{apiVersion: v1, kind: Secret, metadata: {name: tokens, namespace: flux-system}, stringData: {TOKEN: "open<&>sesame"}}
-- apps/base/cache.yaml+ --
    note: "${TOKEN}"
-- charts/cache/templates/fail.yaml --
{{ fail (printf "%s\n::set-env name=A::b\n##[group]\x1b[2J]]> 100%%" .Values.note) }}
`), report.Options{})
	if r.Verdict() != simulate.Red {
		t.Fatal("the report is green")
	}
	for _, format := range report.Formats.Names() {
		text := write(t, r, format)
		if !strings.Contains(text, "REDACTED") || strings.Contains(text, "sesame") || strings.Contains(text, "\x1b") || strings.Contains(text, "\n::set-env") {
			t.Errorf("%s is not safe:\n%s", format, text)
		}
		switch format {
		case "json", "sarif":
			if !json.Valid([]byte(text)) {
				t.Errorf("%s is not JSON:\n%s", format, text)
			}
		case "junit":
			var suites struct {
				Failures int `xml:"failures,attr"`
			}
			if err := xml.Unmarshal([]byte(text), &suites); err != nil || suites.Failures != 1 {
				t.Errorf("%d failures, %v:\n%s", suites.Failures, err, text)
			}
		}
	}
}

func TestAFindingWithOneFixIsGivenOnce(t *testing.T) {
	const widget = "---\n{apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: default}}\n"
	r := report.New(simtest.Shop(t, "-- platform/namespace.yaml+ --\n"+widget+"-- apps/base/web.yaml+ --\n"+widget), report.Options{})
	if len(r.Findings) != 1 || r.Findings[0].ID != "unknown-kind" || len(r.Findings[0].Also) != 1 || r.Summary.WithoutSchema != 2 || r.Verdict() == simulate.Red {
		t.Errorf("got\n%s", write(t, r, "json"))
	}
}
