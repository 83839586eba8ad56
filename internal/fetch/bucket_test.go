package fetch_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"flate/internal/cache"
	"flate/internal/fetch"
	"flate/internal/hosttest"
)

var manifests = fetch.BucketRef{Endpoint: "s3.example", Bucket: "manifests"}

func TestBucket(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	objects := files{
		".sourceignore": "*.md", "apps/a b+c.yaml": "1", "apps/dir/": "", "apps/logo.png": "2", "apps/readme.md": "3",
		"apps/skip.yaml": "4", "apps-extra/b.yaml": "5", "other.yaml": "6",
	}
	hosts.Bucket("https://s3.example/manifests", objects)
	hosts.Login("s3.example", "AKIA", "s3cret")
	ref, creds, kept := manifests, fetch.Credentials{Username: "AKIA", Password: "s3cret"}, cache.Open("")
	ref.Prefix, ref.Ignore = "apps", "skip.yaml"

	bucket, err := newClient(t, hosts, withCache(kept)).Bucket(t.Context(), ref, creds)
	check(t, err)
	wantFiles(t, bucket.Tree, files{"apps-extra/b.yaml": "5", "apps/a b+c.yaml": "1", "apps/logo.png": "2"})
	lines := fmt.Sprintf("apps-extra/b.yaml %s\napps/a b+c.yaml %s\napps/logo.png %s\n", hosttest.ETag("5"), hosttest.ETag("1"), hosttest.ETag("2"))
	wantEqual(t, bucket.Revision, cache.Digest([]byte(lines)))

	hosts.Requests()
	objects["apps/logo.png"] = "changed"
	_, err = newClient(t, hosts, withCache(kept)).Bucket(t.Context(), ref, creds)
	check(t, err)
	wantEqual(t, matching(hosts, "GET s3.example/manifests/apps"), []string{"GET s3.example/manifests/apps/logo.png +login"})

	_, err = newClient(t, hosts).Bucket(t.Context(), ref, anonymous)
	wantError(t, err, fetch.ErrRefused, "failed to list bucket")
	_, err = newClient(t, hosts).Bucket(t.Context(), fetch.BucketRef{Endpoint: "s3.example", Bucket: "absent"}, creds)
	wantError(t, err, fetch.ErrNotFound, "absent")
	_, err = newClient(t, hosts).Bucket(t.Context(), fetch.BucketRef{Endpoint: "https://s3.example", Bucket: "manifests"}, creds)
	wantError(t, err, fetch.ErrInvalidURL, "no scheme")
	hosts.Intercept("s3.example", hosttest.Fail(http.StatusServiceUnavailable))
	_, err = newClient(t, hosts).Bucket(t.Context(), ref, creds)
	wantError(t, err, fetch.ErrUnreachable, "503")
}

func TestBucketKeysStayInside(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Bucket("https://s3.example/manifests", files{"../../escape.yaml": "1"})
	bucket, err := newClient(t, hosts).Bucket(t.Context(), manifests, anonymous)
	check(t, err)
	wantFiles(t, bucket.Tree, files{"escape.yaml": "1"})
}

func TestBucketInARegionThatOnlyAnErrorNames(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Bucket("https://s3.example/manifests", files{"a.yaml": "1"})
	hosts.Intercept("s3.example", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Query().Has("location"):
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/"):
			http.Error(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>", http.StatusBadRequest)
		default:
			next.ServeHTTP(w, r)
		}
	})
	bucket, err := newClient(t, hosts).Bucket(t.Context(), manifests, fetch.Credentials{Username: "AKIA", Password: "s3cret"})
	check(t, err)
	wantFiles(t, bucket.Tree, files{"a.yaml": "1"})
}

func TestBucketListingsThatAreNone(t *testing.T) {
	t.Parallel()
	hosts, ref := hosttest.New(t), manifests
	ref.Region = "eu-west-1"
	for reply, kind := range map[string]error{
		"": fetch.ErrUnreachable,
		"<Error><Code>InternalError</Code></Error>": fetch.ErrUnreachable,
		"<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken></ListBucketResult>": fetch.ErrLimit,
	} {
		hosts.File("https://s3.example", reply)
		_, err := newClient(t, hosts).Bucket(t.Context(), ref, anonymous)
		wantError(t, err, kind, "listing")
	}
}
