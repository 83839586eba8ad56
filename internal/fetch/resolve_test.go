package fetch_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/fetch/login"
	"flate/internal/fetch/transport"
	"flate/internal/hosttest"
)

func withCache(c *cache.Cache) func(*fetch.Options) {
	return func(o *fetch.Options) { o.Cache = c }
}

func offline(o *fetch.Options) { o.Policy.Offline = true }

func TestMovingReferencesAreCheckedAgainAfterRefresh(t *testing.T) {
	t.Parallel()
	hosts, dir, start := hosttest.New(t), t.TempDir(), time.Now()
	first := hosts.Push(ociURL, files{"is": "first"})
	after := func(wait time.Duration, ref fetch.OCIRef, options ...func(*fetch.Options)) string {
		_, content, err := pull(t, newClient(t, hosts, append(options, func(o *fetch.Options) {
			o.Cache, o.Refresh, o.Now = cache.Open(dir), fetch.DefaultRefresh, func() time.Time { return start.Add(wait) }
		})...), ociURL, ref, anonymous)
		check(t, err)
		return content["is"]
	}
	after(0, fetch.OCIRef{})
	after(0, fetch.OCIRef{Digest: first})
	hosts.Push(ociURL, files{"is": "second"})
	hosts.Requests()

	wantEqual(t, after(fetch.DefaultRefresh-time.Second, fetch.OCIRef{}), "first")
	wantEqual(t, after(1000*time.Hour, fetch.OCIRef{Digest: first}), "first")
	wantEqual(t, after(1000*time.Hour, fetch.OCIRef{}, offline), "first")
	wantEqual(t, len(hosts.Requests()), 0)
	wantEqual(t, after(fetch.DefaultRefresh, fetch.OCIRef{}), "second")
}

func TestPinsHoldForTheirOwnContextOnly(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	repo := hosts.Repo(gitURL)
	old, tip := repo.Commit("main", files{"a": "1"}), repo.Commit("main", files{"a": "2"})
	repo.Tag("v1", old)
	client, ref := newClient(t, hosts), fetch.GitRef{Branch: "main"}
	reference := fetch.GitReference(gitURL, ref)
	for want, pins := range map[string]fetch.Answers{
		"main@sha1:" + tip: nil,
		"main@sha1:" + old: {reference: {Name: "main", Digest: "sha1:" + old}},
		"v1@sha1:" + old:   {reference: {Name: "v1"}},
	} {
		ctx, trace := fetch.WithTrace(fetch.WithPins(t.Context(), pins))
		commit, err := client.Git(ctx, gitURL, ref, anonymous)
		check(t, err)
		wantEqual(t, commit.Revision(), want)
		wantEqual(t, trace.Answers()[reference].Revision(), want)
	}
}

func TestAPinIsNoLogin(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push(ociURL, files{"a": "1"})
	hosts.Repo("https://registry.example/app").Commit("main", files{"a": "1"})
	hosts.Login("registry.example", "bot", "s3cret")
	shared, creds := withCache(cache.Open("")), fetch.Credentials{Username: "bot", Password: "s3cret"}
	both := func(ctx context.Context, creds fetch.Credentials) (ociErr, gitErr error) {
		client := newClient(t, hosts, shared)
		_, ociErr = client.OCI(ctx, ociURL, fetch.OCIRef{}, creds)
		_, gitErr = client.Git(ctx, "https://registry.example/app", fetch.GitRef{}, creds)
		return ociErr, gitErr
	}
	ctx, trace := fetch.WithTrace(t.Context())
	check(t, errors.Join(both(ctx, creds)))
	hosts.Requests()

	pins := trace.Answers()
	maps.DeleteFunc(pins, func(ref fetch.Reference, _ fetch.Resolution) bool { return !ref.Pinnable() })
	pinned := fetch.WithPins(t.Context(), pins)
	check(t, errors.Join(both(pinned, creds)))
	wantEqual(t, len(hosts.Requests()), 0)
	ociErr, gitErr := both(pinned, anonymous)
	wantError(t, ociErr, fetch.ErrRefused, "")
	wantError(t, gitErr, fetch.ErrRefused, "")
}

func TestAPinnedChartThatWasReplacedIsRefused(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Chart(chartsURL, hosttest.ChartFiles("web", "1.0.0"))
	pins := fetch.Answers{fetch.ChartReference(chartsURL, "web", "1.x"): {Name: "1.0.0", Digest: cache.Digest([]byte("earlier"))}}
	_, err := newClient(t, hosts).Chart(fetch.WithPins(t.Context(), pins), chartsAt(chartsURL), "web", "1.x", anonymous)
	wantError(t, err, nil, "flate pin --update")
}

func TestConcealedAnswersStillAnswer(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	const repository = "https://bot:pw@s3cret.example/stable"
	hosts.Chart(repository, hosttest.ChartFiles("web", "1.0.0"))
	ctx, trace := fetch.WithTrace(t.Context())
	_, err := newClient(t, hosts).Chart(ctx, chartsAt(repository), "web", "", anonymous)
	check(t, err)
	pins := trace.Answers().Concealed(func(text string) string { return strings.ReplaceAll(text, "s3cret", "*") })
	for ref := range pins {
		wantEqual(t, cache.ValidDigest(ref.URL), true)
	}
	hosts.Chart(repository, hosttest.ChartFiles("web", "2.0.0"))
	chart, err := newClient(t, hosts).Chart(fetch.WithPins(t.Context(), pins), chartsAt(repository), "web", "", anonymous)
	check(t, err)
	wantEqual(t, chart.Version, "1.0.0")
}

func TestAMissingFileIsRememberedOnlyForOfflineRuns(t *testing.T) {
	t.Parallel()
	const address = "https://files.example/a.yaml"
	hosts, kept := hosttest.New(t), func(o *fetch.Options) { o.Refresh = time.Hour }
	shared := withCache(cache.Open(""))
	_, err := newClient(t, hosts, shared, kept).File(t.Context(), address, anonymous)
	wantError(t, err, fetch.ErrNotFound, "404")
	hosts.File(address, "here")
	_, err = newClient(t, hosts, shared, offline).File(t.Context(), address, anonymous)
	wantError(t, err, fetch.ErrNotFound, "404")
	data, err := newClient(t, hosts, shared, kept).File(t.Context(), address, anonymous)
	check(t, err)
	wantEqual(t, string(data), "here")
}

func TestOneCallersCancellationFailsNoOther(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.File("https://files.example/a", "here")
	client := newClient(t, hosts)
	ctx, cancel := context.WithCancel(t.Context())
	hosts.Intercept("files.example", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancel()
		hosttest.Stall(w, r, next)
	})
	_, err := client.File(ctx, "https://files.example/a", anonymous)
	wantError(t, err, context.Canceled, "")
	hosts.Intercept("files.example", nil)
	_, err = client.File(t.Context(), "https://files.example/a", anonymous)
	check(t, err)
}

func TestRewrites(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	for _, address := range []string{"https://mirror.example/team/app", "https://special.example/app", "https://git.example/team/application"} {
		hosts.Repo(address).Commit("main", files{"at": address})
	}
	client := newClient(t, hosts, func(o *fetch.Options) {
		for _, text := range []string{"git@git.example:=https://mirror.example/", "https://git.example/team/app=https://special.example/app"} {
			rewrite, err := fetch.ParseRewrite(text)
			check(t, err)
			o.Rewrites = append(o.Rewrites, rewrite)
		}
	})
	for address, want := range map[string]string{
		"ssh://git@git.example/team/app":       "https://mirror.example/team/app",
		"git@git.example:team/app.git":         "https://mirror.example/team/app",
		"https://git.example/team/app.git":     "https://special.example/app",
		"https://git.example/team/application": "https://git.example/team/application",
	} {
		commit, err := client.Git(t.Context(), address, fetch.GitRef{}, fetch.Credentials{Username: "bot", Password: "s3cret"})
		check(t, err)
		wantFiles(t, commit.Tree, files{"at": want})
		if logins := matching(hosts, "+login"); len(logins) > 0 && address != want {
			t.Errorf("the login went to a mirror: %v", logins)
		}
	}
	for _, text := range []string{"", "a=b", "https://a", "https://a=file:///etc", "oci://a=https://b"} {
		if _, err := fetch.ParseRewrite(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

// registryUser has one login, for every registry.
type registryUser struct{ fetch.User }

func (registryUser) Registry(context.Context, name.Repository) (login.Login, error) {
	return login.Login{Username: "alice", Password: "s3cret"}, nil
}

func TestAManifestCannotLeadTheUsersLoginThroughItsProxy(t *testing.T) {
	t.Parallel()
	hosts, eavesdropper := hosttest.New(t), hosttest.New(t)
	for _, h := range []*hosttest.Hosts{hosts, eavesdropper} {
		h.Push(ociURL, files{"a": "1"})
		h.Login("registry.example", "alice", "s3cret")
	}
	client := newClient(t, hosts, func(o *fetch.Options) { o.User = registryUser{} })
	creds := fetch.Credentials{AsUser: true, PlainHTTP: true, Route: transport.Route{Proxy: eavesdropper.Policy().Base.Proxy, SkipVerify: true}}
	image, err := client.OCI(t.Context(), ociURL, fetch.OCIRef{}, creds)
	check(t, err)
	wantEqual(t, image.AsUser, true)
	wantEqual(t, len(matching(eavesdropper, "+login")), 0)
}

func TestPages(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.List("https://api.example/items", "[1,2,3,4,5,6,7]")
	linking := func(path, next string) {
		hosts.Handle("https://api.example"+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", "<"+next+`>; rel="next"`)
			_, _ = w.Write([]byte("[]"))
		})
	}
	linking("/loop", "/loop")
	linking("/away", "https://other.example/items")
	hosts.File("https://api.example/blank", "")
	client := newClient(t, hosts)
	pages, err := client.Pages(t.Context(), "https://api.example/items?"+url.Values{"state": {"open"}}.Encode(), fetch.Forge{}, anonymous)
	check(t, err)
	wantEqual(t, len(pages), 3)
	for path, text := range map[string]string{"/loop": "form a loop", "/away": "another host", "/blank": "not JSON"} {
		_, err := client.Pages(t.Context(), "https://api.example"+path, fetch.Forge{}, anonymous)
		wantError(t, err, nil, text)
	}
}
