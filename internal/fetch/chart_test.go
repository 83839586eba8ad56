package fetch_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/hosttest"
	"flate/internal/trouble"
)

const chartsURL = "https://charts.example/stable"

func chartsAt(url string) fetch.ChartRepository { return fetch.ChartRepository{URL: url} }

var someArchive = string(hosttest.ChartFiles("web", "1.0.0").Below("web").Tar())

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
			chart, err := client.Chart(t.Context(), chartsAt(repository), "web", asked, anonymous)
			check(t, err)
			wantEqual(t, chart.Version, want)
			wantFiles(t, fetch.LazyUnpack(chart.Blob), hosttest.ChartFiles("web", want).Below("web"))
		}
		_, err := client.Chart(t.Context(), chartsAt(repository), "web", "3.x", anonymous)
		wantError(t, err, fetch.ErrNoVersion, "3.x")
	}
	_, err := newClient(t, hosts).Chart(t.Context(), chartsAt(chartsURL), "absent", "", anonymous)
	wantError(t, err, fetch.ErrNoVersion, "no chart 'absent'")
}

func TestChartLayerIsChosenBesideItsProvenance(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	archive := hosttest.ChartFiles("web", "1.0.0").Below("web").Tar()
	hosts.PushLayers("oci://registry.example/charts/web:1.0.0",
		hosttest.Layer{MediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov", Data: []byte("signature")},
		hosttest.Layer{MediaType: hosttest.ChartLayer, Data: archive})
	chart, err := newClient(t, hosts).Chart(t.Context(), chartsAt("oci://registry.example/charts"), "web", "1.0.0", anonymous)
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
		hosts.File("https://charts.example", someArchive)
		hosts.File("https://cdn.example", someArchive)
		creds.PassToOtherHosts = tc.pass
		_, err := newClient(t, hosts).Chart(t.Context(), chartsAt(tc.repository), "web", "", creds)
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
	_, err := newClient(t, hosts).Chart(t.Context(), chartsAt(chartsURL), "web", "", anonymous)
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
		_, err := newClient(t, hosts).Chart(t.Context(), chartsAt(chartsURL), "web", "", anonymous)
		wantError(t, err, nil, text)
	}
	hosts.Handle(chartsURL+"/index.yaml", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "999999999") })
	_, err := newClient(t, hosts).ChartIndex(t.Context(), chartsAt(chartsURL), anonymous)
	wantError(t, err, transport.ErrTooLarge, "chart index size limit of 50 MiB")
}

func TestTheLimitOnAnIndexIsTheClustersOwn(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.File(chartsURL+"/index.yaml", indexFor("web.tgz")+strings.Repeat("\n", 2<<10))
	client := newClient(t, hosts)
	_, err := client.ChartIndex(t.Context(), fetch.ChartRepository{URL: chartsURL, MaxIndex: 4 << 10}, anonymous)
	check(t, err)
	_, err = client.ChartIndex(t.Context(), fetch.ChartRepository{URL: chartsURL, MaxIndex: 1 << 10}, anonymous)
	wantError(t, err, transport.ErrTooLarge, "limit of 1 KiB")
	wantEqual(t, trouble.Is(err), false)
}

func TestAnIndexIsReadStrictly(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	const other = "  other:\n  - name: other\n    version: 1.0.0\n"
	for line, sound := range map[string]bool{
		`appVersion: "1.10"`: true, "appVersion: 1.10": false, "extra: 1": false, "name: again": false,
		"created: yesterday": false, "maintainers: [{github: team}]": false, "deprecated: true": true,
	} {
		hosts.File(chartsURL+"/index.yaml", indexFor("web.tgz")+other+"    "+line+"\n")
		_, err := newClient(t, hosts).ChartIndex(t.Context(), chartsAt(chartsURL), anonymous)
		if (err == nil) != sound || !sound && !errors.Is(err, fetch.ErrInvalidIndex) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestARangeInARegistrySeesOnlyStrictVersions(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	for _, tag := range []string{"1.0.0", "v1.1.0", "1.02.0", "v2.0.0"} {
		hosts.Push("oci://registry.example/charts/web:"+tag, hosttest.ChartFiles("web", tag))
	}
	client, charts := newClient(t, hosts), chartsAt("oci://registry.example/charts")
	for asked, want := range map[string]string{"*": "1.0.0", "v1.1.0": "v1.1.0"} {
		chart, err := client.Chart(t.Context(), charts, "web", asked, anonymous)
		check(t, err)
		wantEqual(t, chart.Version, want)
	}
	_, err := client.Chart(t.Context(), charts, "web", "2.x", anonymous)
	wantError(t, err, fetch.ErrNoVersion, "passes over a tag such as v2.0.0")
}

// warm returns the options of clients that share one cache, and trust it for an hour.
func warm() func(*fetch.Options) {
	shared := cache.Open("")
	return func(o *fetch.Options) { o.Cache, o.Refresh = shared, time.Hour }
}

func TestABadDownloadIsNotRemembered(t *testing.T) {
	t.Parallel()
	hosts, options := hosttest.New(t), warm()
	index := strings.Replace(indexFor("web.tgz"), "wrong", cache.Digest([]byte(someArchive)), 1)
	hosts.File(chartsURL+"/index.yaml", index)
	for _, bad := range []string{"<html>Down for maintenance</html>", someArchive[:len(someArchive)/2]} {
		hosts.File(chartsURL+"/web.tgz", bad)
		_, err := newClient(t, hosts, options).Chart(t.Context(), chartsAt(chartsURL), "web", "", anonymous)
		wantError(t, err, fetch.ErrUnreachable, "not a packaged chart")
	}
	for _, served := range []string{string(files{"another": "archive"}.Tar()), someArchive} {
		hosts.File(chartsURL+"/web.tgz", served)
		chart, err := newClient(t, hosts, options).Chart(t.Context(), chartsAt(chartsURL), "web", "", anonymous)
		check(t, err)
		wantEqual(t, chart.Digest, cache.Digest([]byte(served)))
	}

	for _, served := range []string{"<html>Down for maintenance</html>", "kind: ConfigMap"} {
		hosts.File("https://files.example/a.yaml", served)
		got, err := newClient(t, hosts, options).File(t.Context(), "https://files.example/a.yaml", anonymous)
		check(t, err)
		wantEqual(t, string(got), served)
	}
}

func TestACachedDigestHidesNoDownloadThatWouldFail(t *testing.T) {
	t.Parallel()
	hosts, options := hosttest.New(t), warm()
	for _, host := range []string{"first", "mirror", "broken"} {
		hosts.Chart("https://"+host+".example", hosttest.ChartFiles("web", "1.0.0"))
		hosts.Push("oci://"+host+".example/charts/web:1.0.0", hosttest.ChartFiles("web", "1.0.0"))
	}
	hosts.Handle("https://broken.example/web-1.0.0.tgz", http.NotFound)
	hosts.Handle("https://mirror.example/web-1.0.0.tgz", func(w http.ResponseWriter, r *http.Request) {
		wantEqual(t, r.Header.Get("Range"), "bytes=0-1")
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(someArchive))
	})
	hosts.Intercept("broken.example", onBlobs(hosttest.Fail(http.StatusNotFound)))
	for _, form := range []string{"https://%s.example", "oci://%s.example/charts"} {
		for _, host := range []string{"first", "mirror", "broken"} {
			repository := chartsAt(fmt.Sprintf(form, host))
			_, err := newClient(t, hosts, options).Chart(t.Context(), repository, "web", "1.0.0", anonymous)
			if errors.Is(err, fetch.ErrNotFound) != (host == "broken") {
				t.Errorf("%s: %v", repository.URL, err)
			}
		}
	}
}

func TestALoginOfASourceFollowsARedirectToASubdomain(t *testing.T) {
	t.Parallel()
	for host, follows := range map[string]bool{"files.charts.example": true, "othercharts.example": false} {
		hosts := hosttest.New(t)
		hosts.Chart("https://"+host+"/stable", hosttest.ChartFiles("web", "1.0.0"))
		hosts.Login(host, "bot", "s3cret")
		hosts.Intercept("charts.example", hosttest.Redirect("https://"+host))
		creds := fetch.Credentials{Username: "bot", Password: "s3cret"}
		if _, err := newClient(t, hosts).Chart(t.Context(), chartsAt(chartsURL), "web", "", creds); (err == nil) != follows {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestAnAnswerOutsideTheProtocolMayAskForALogin(t *testing.T) {
	t.Parallel()
	loginPage := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = fmt.Fprint(w, "<html>Sign in") }
	for name, fault := range map[string]hosttest.Intercept{"400": hosttest.Fail(400), "a login page": loginPage} {
		hosts := hosttest.New(t)
		hosts.Intercept("a.example", fault)
		client := newClient(t, hosts)
		_, indexErr := client.ChartIndex(t.Context(), chartsAt("https://a.example"), anonymous)
		_, registryErr := client.OCI(t.Context(), "oci://a.example/app", fetch.OCIRef{}, anonymous)
		_, gitErr := client.Git(t.Context(), "https://a.example/app", fetch.GitRef{}, anonymous)
		for _, err := range []error{indexErr, registryErr, gitErr} {
			if !fetch.WantsLogin(err) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
