package fetch_test

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"flate/internal/fetch"
	"flate/internal/hosttest"
)

type files = hosttest.Files

var anonymous fetch.Credentials

// newClient returns a client of the hosts, with an empty cache in memory unless options says otherwise.
func newClient(t *testing.T, hosts *hosttest.Hosts, options ...func(*fetch.Options)) *fetch.Client {
	t.Helper()
	all := fetch.Options{Policy: hosts.Policy()}
	for _, option := range options {
		option(&all)
	}
	client := fetch.New(all)
	t.Cleanup(client.Close)
	return client
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v; want one of kind %q with %q", err, kind, text)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantFiles(t *testing.T, got fs.FS, want files) {
	t.Helper()
	wantEqual(t, hosttest.Read(t, got), want)
}

// matching returns the requests since the last look that hold all parts.
func matching(hosts *hosttest.Hosts, parts ...string) []string {
	return slices.DeleteFunc(hosts.Requests(), func(request string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(request, part) })
	})
}
