package fetch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/hosttest"
)

const chartsURL = "https://charts.example/stable"

func TestChartVersions(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	for _, version := range []string{"1.0.0", "1.9.0", "1.10.0+build", "2.0.0-rc.1"} {
		hosts.Chart(chartsURL, hosttest.ChartFiles("web", version))
		hosts.Push("oci://registry.example/charts/web:"+strings.ReplaceAll(version, "+", "_"), hosttest.ChartFiles("web", version))
	}
	for _, repository := range []string{chartsURL, chartsURL + "/", "oci://registry.example/charts"} {
		client := newClient(t, hosts)
		for asked, want := range map[string]string{"": "1.10.0+build", "1.0.0": "1.0.0", "~1.9": "1.9.0", "1.10.0+build": "1.10.0+build", ">=2.0.0-0": "2.0.0-rc.1"} {
			chart, err := client.Chart(t.Context(), repository, "web", asked, anonymous)
			check(t, err)
			wantEqual(t, chart.Version, want)
			wantFiles(t, fetch.LazyUnpack(chart.Blob), hosttest.ChartFiles("web", want).Below("web"))
		}
		_, err := client.Chart(t.Context(), repository, "web", "3.x", anonymous)
		wantError(t, err, fetch.ErrNoVersion, "3.x")
	}
	_, err := newClient(t, hosts).Chart(t.Context(), chartsURL, "absent", "", anonymous)
	wantError(t, err, fetch.ErrNoVersion, "no chart 'absent'")
}

func TestChartLayerIsChosenBesideItsProvenance(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	archive := hosttest.ChartFiles("web", "1.0.0").Below("web").Tar()
	hosts.PushLayers("oci://registry.example/charts/web:1.0.0",
		hosttest.Layer{MediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov", Data: []byte("signature")},
		hosttest.Layer{MediaType: hosttest.ChartLayer, Data: archive})
	chart, err := newClient(t, hosts).Chart(t.Context(), "oci://registry.example/charts", "web", "1.0.0", anonymous)
	check(t, err)
	wantEqual(t, chart.Digest, cache.Digest(archive))
}

func indexFor(address string) string {
	return fmt.Sprintf("apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.0.0, digest: wrong, urls: [%q]}\n", address)
}

func TestChartURLsInAnIndex(t *testing.T) {
	t.Parallel()
	creds := fetch.Credentials{Username: "bot", Password: "s3cret"}
	for _, tc := range []struct {
		repository, listed string
		pass               bool
		want               string
	}{
		{chartsURL, "files/web.tgz", false, "GET charts.example/stable/files/web.tgz +login"},
		{chartsURL + "/", "../web.tgz", false, "GET charts.example/web.tgz +login"},
		{chartsURL, "/root/web.tgz", false, "GET charts.example/root/web.tgz +login"},
		{chartsURL + "?sig=1", "web.tgz", false, "GET charts.example/stable/web.tgz?sig=1 +login"},
		{chartsURL, "https://cdn.example/web.tgz", false, "GET cdn.example/web.tgz"},
		{chartsURL, "//cdn.example/web.tgz", false, "GET cdn.example/web.tgz"},
		{chartsURL, "http://charts.example/web.tgz", false, "GET charts.example/web.tgz"},
		{chartsURL, "https://cdn.example/web.tgz", true, "GET cdn.example/web.tgz +login"},
	} {
		hosts := hosttest.New(t)
		hosts.File(chartsURL+"/index.yaml", indexFor(tc.listed))
		hosts.File("https://charts.example", "archive")
		hosts.File("https://cdn.example", "archive")
		creds.PassToOtherHosts = tc.pass
		_, err := newClient(t, hosts).Chart(t.Context(), tc.repository, "web", "", creds)
		check(t, err)
		wantEqual(t, matching(hosts, "web.tgz"), []string{tc.want})
	}
}

// Flux gives a classic repository only an HTTP client, unlike the helm program.
func TestAnIndexCannotPointIntoARegistry(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push("oci://registry.example/charts/web:1.0.0", hosttest.ChartFiles("web", "1.0.0"))
	hosts.File(chartsURL+"/index.yaml", indexFor("oci://registry.example/charts/web:1.0.0"))
	_, err := newClient(t, hosts).Chart(t.Context(), chartsURL, "web", "", anonymous)
	wantError(t, err, nil, `unsupported protocol scheme "oci"`)
}

func TestChartIndexesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	for text, index := range map[string]string{
		"empty index.yaml":       "",
		"not a chart repository": "<html>: [",
		"no API version":         "entries: {}",
		"only http and https":    indexFor("file:///etc/passwd"),
		"no downloadable URLs":   "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0}]}",
		"more YAML nodes":        "apiVersion: v1\nentries: {web: [" + strings.Repeat("a,", 3_000_000) + "]}",
	} {
		hosts.File(chartsURL+"/index.yaml", index)
		_, err := newClient(t, hosts).Chart(t.Context(), chartsURL, "web", "", anonymous)
		wantError(t, err, nil, text)
	}
	hosts.Handle(chartsURL+"/index.yaml", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999") })
	_, err := newClient(t, hosts).ChartIndex(t.Context(), chartsURL, anonymous)
	wantError(t, err, transport.ErrTooLarge, "chart index size limit of 50 MiB")
}
