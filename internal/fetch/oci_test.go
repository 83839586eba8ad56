package fetch_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"flate/internal/fetch"
	"flate/internal/hosttest"
)

const ociURL = "oci://registry.example/team/app"

func pull(t *testing.T, client *fetch.Client, address string, ref fetch.OCIRef, creds fetch.Credentials) (revision string, content files, err error) {
	t.Helper()
	image, err := client.OCI(t.Context(), address, ref, creds)
	if err != nil {
		return "", nil, err
	}
	blob, err := image.Layer(t.Context(), "")
	if err != nil {
		return "", nil, err
	}
	tree, err := client.Unpack(t.Context(), blob)
	if err != nil {
		return "", nil, err
	}
	return image.Revision(), hosttest.Read(t, tree), nil
}

func TestOCIChoosesTheArtifact(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	digests := map[string]string{}
	for _, tag := range []string{"1.0.0", "1.1.0", "1.10.0", "1.2.0", "1.99", "2.0.0-rc.1", "3.0.0_build", "latest"} {
		digests[tag] = hosts.Push(ociURL+":"+tag, files{"is": tag})
	}
	for tag, ref := range map[string]fetch.OCIRef{
		"latest":      {},
		"1.0.0":       {Tag: "1.0.0"},
		"1.10.0":      {SemVer: "1.x", Tag: "1.0.0"},
		"2.0.0-rc.1":  {SemVer: ">=0.0.0-0", SemVerFilter: "rc"},
		"3.0.0_build": {SemVer: "*", ChartTags: true},
	} {
		revision, content, err := pull(t, newClient(t, hosts), ociURL, ref, anonymous)
		check(t, err)
		wantEqual(t, revision, tag+"@"+digests[tag])
		wantEqual(t, content, files{"is": tag})
	}
	revision, _, err := pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{Digest: digests["1.1.0"], Tag: "1.0.0"}, anonymous)
	check(t, err)
	wantEqual(t, revision, digests["1.1.0"])

	for _, tc := range []struct {
		url  string
		ref  fetch.OCIRef
		kind error
		text string
	}{
		{ociURL, fetch.OCIRef{Tag: "9"}, fetch.ErrNotFound, "MANIFEST_UNKNOWN"},
		{ociURL, fetch.OCIRef{SemVer: "9.x"}, fetch.ErrNoTag, "no match found"},
		{ociURL, fetch.OCIRef{SemVer: "x y z"}, fetch.ErrNoTag, "parse error"},
		{ociURL, fetch.OCIRef{Tag: "../../other/manifests/x"}, nil, "not a valid tag"},
		{ociURL, fetch.OCIRef{Digest: "sha256:../x"}, nil, "not a SHA-256 digest"},
		{ociURL + "s", fetch.OCIRef{}, fetch.ErrHidden, "NAME_UNKNOWN"},
		{ociURL + ":1.0.0", fetch.OCIRef{}, fetch.ErrInvalidURL, "must not contain a tag"},
	} {
		_, _, err := pull(t, newClient(t, hosts), tc.url, tc.ref, anonymous)
		wantError(t, err, tc.kind, tc.text)
	}
}

func TestOCILayersAndIndexes(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	digest := hosts.PushLayers(ociURL+":two", hosttest.Layer{MediaType: "a", Data: []byte("first")}, hosttest.Layer{MediaType: "b", Data: []byte("second")})
	const indexType = "application/vnd.oci.image.index.v1+json"
	hosts.PushManifest(ociURL+":index", indexType, fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"manifests":[
		{"mediaType":"application/vnd.oci.image.manifest.v1+json","size":1,"digest":%q,"platform":{"os":"linux","architecture":"amd64"}}]}`, indexType, digest))
	for _, tag := range []string{"two", "index"} {
		image, err := newClient(t, hosts).OCI(t.Context(), ociURL, fetch.OCIRef{Tag: tag}, anonymous)
		check(t, err)
		for mediaType, want := range map[string]string{"": "first", "b": "second"} {
			blob, err := image.Layer(t.Context(), mediaType)
			check(t, err)
			data, _ := blob.Bytes()
			wantEqual(t, string(data), want)
		}
		_, err = image.Layer(t.Context(), "c")
		wantError(t, err, nil, "failed to find layer with media type 'c'")
	}
}

func TestOCILogins(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push(ociURL, files{"a": "1"})
	hosts.Push(ociURL+":next", files{"a": "2"})
	hosts.Push(ociURL+"-other", files{"a": "3"})
	hosts.Login("registry.example", "bot", "s3cret")
	_, _, err := pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, anonymous)
	wantError(t, err, fetch.ErrRefused, "UNAUTHORIZED")
	for _, creds := range []fetch.Credentials{{Username: "bot", Password: "s3cret"}, {RefreshToken: "s3cret"}} {
		client := newClient(t, hosts)
		_, _, err = pull(t, client, ociURL, fetch.OCIRef{}, creds)
		check(t, err)
		_, _, err = pull(t, client, ociURL+"-other", fetch.OCIRef{}, creds)
		check(t, err)
		hosts.ExpireTokens("registry.example")
		_, _, err = pull(t, client, ociURL, fetch.OCIRef{Tag: "next"}, creds)
		check(t, err)
	}
}

func TestOCIRegistriesThatLogInDifferently(t *testing.T) {
	t.Parallel()
	for name, quirk := range map[string]hosttest.Intercept{
		"challenges only at the root": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("Authorization") == "" && strings.Contains(r.URL.Path, "/manifests/") {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		},
		"knows the repository by another name": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.URL.Path = strings.Replace(r.URL.Path, "/v2/team/", "/v2/real/", 1)
			next.ServeHTTP(w, r)
		},
		"lacks OAuth": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusNotFound)
				return
			}
			next.ServeHTTP(w, r)
		},
	} {
		hosts := hosttest.New(t)
		hosts.Login("registry.example", "bot", "s3cret")
		hosts.Intercept("registry.example", quirk)
		client := newClient(t, hosts)
		for _, repository := range []string{"one", "two", "three"} {
			hosts.Push("oci://registry.example/team/"+repository, files{"a": "1"})
			hosts.Push("oci://registry.example/real/"+repository, files{"a": "1"})
			if _, _, err := pull(t, client, "oci://registry.example/team/"+repository, fetch.OCIRef{}, fetch.Credentials{Username: "bot", Password: "s3cret", RefreshToken: "s3cret"}); err != nil {
				t.Errorf("a registry that %s: %v", name, err)
			}
		}
	}
}

func TestOCIRoundTrips(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push(ociURL, files{"a": "1"})
	hosts.Push(ociURL+"-other", files{"a": "2"})
	client := newClient(t, hosts)
	_, _, err := pull(t, client, ociURL, fetch.OCIRef{}, anonymous)
	check(t, err)
	wantEqual(t, len(hosts.Requests()), 4) // challenge, token, manifest, layer
	_, _, err = pull(t, client, ociURL+"-other", fetch.OCIRef{}, anonymous)
	check(t, err)
	wantEqual(t, len(hosts.Requests()), 3) // The host's challenge is known.
}

func onBlobs(fault hosttest.Intercept) hosttest.Intercept {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/blobs/") {
			fault(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func TestOCIBlobsComeFromAnotherHostAndAreChecked(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push(ociURL, files{"a": "1"})
	hosts.Intercept("registry.example", onBlobs(hosttest.Redirect("https://cdn.example")))
	hosts.File("https://cdn.example", string(files{"a": "1"}.Tar()))
	_, content, err := pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, anonymous)
	check(t, err)
	wantEqual(t, content, files{"a": "1"})
	wantEqual(t, len(matching(hosts, "cdn.example", "+login")), 0)

	hosts.File("https://cdn.example", string(files{"a": "forged"}.Tar()))
	_, _, err = pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, anonymous)
	wantError(t, err, nil, "does not match its digest")
}

func TestOCIWithoutTLSNeedsInsecure(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Push(ociURL, files{"a": "1"})
	hosts.Private("registry.example") // so that only plain HTTP gets through
	_, _, err := pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, anonymous)
	wantError(t, err, fetch.ErrUnreachable, "certificate")
	_, _, err = pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, fetch.Credentials{PlainHTTP: true})
	check(t, err)
}

func TestOCITagsFollowTheirLinksAfterARedirect(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Handle("https://registry.example/v2", func(http.ResponseWriter, *http.Request) {})
	hosts.Handle("https://registry.example/v2/team", func(w http.ResponseWriter, r *http.Request) {
		hosttest.Redirect("https://storage.example")(w, r, nil)
	})
	hosts.File("https://storage.example/v2/team/app/manifests", "{}")
	hosts.Handle("https://storage.example/v2/team/app/tags/list", func(w http.ResponseWriter, r *http.Request) {
		tag := cmp.Or(r.FormValue("from"), "1.0.0")
		if tag == "1.0.0" {
			w.Header().Set("Link", `</v2/team/app/tags/list?from=1.0.1>; rel="next"`)
		}
		_ = json.NewEncoder(w).Encode(map[string][]string{"tags": {tag}})
	})
	image, err := newClient(t, hosts).OCI(t.Context(), ociURL, fetch.OCIRef{SemVer: "*"}, anonymous)
	check(t, err)
	wantEqual(t, image.Name, "1.0.1")
}

func TestOCIErrorsQuoteNoReply(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized} {
		hosts := hosttest.New(t)
		hosts.Push(ociURL, files{"a": "1"})
		hosts.Handle("https://registry.example/token", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"errors": [{"code": "DENIED", "message": "s3cret is wrong"}]}`, status)
		})
		_, _, err := pull(t, newClient(t, hosts), ociURL, fetch.OCIRef{}, fetch.Credentials{Username: "bot", Password: "s3cret"})
		if err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("status %d: %v", status, err)
		}
	}
}

func TestOCITags(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	var want []fetch.Item
	for i := range 2*hosttest.PageSize + 1 {
		tag := "v" + strconv.Itoa(i)
		want = append(want, fetch.Item{Name: tag, Digest: hosts.Push(ociURL+":"+tag, files{"is": tag})})
	}
	butFirst := fetch.Selection{Pick: func(names []string) ([]string, error) { return names[1:], nil }}
	got, err := newClient(t, hosts).OCITags(t.Context(), ociURL, butFirst, anonymous)
	check(t, err)
	wantEqual(t, got, want[1:])
	wantEqual(t, len(matching(hosts, "GET", "/manifests/")), 0)
}
