package transport

import (
	"net/http"
	"net/url"
	"testing"
)

func nextOf(link string) (string, error) {
	at := &url.URL{Scheme: "https", Host: "a.example", Path: "/v2/list"}
	return (&Response{Header: http.Header{"Link": {link}}, URL: at, asked: at}).Next()
}

var links = map[string]string{
	`</v2/list?last=a,b>; rel="next"`:                     "https://a.example/v2/list?last=a,b",
	`<?page=1>; rel="prev", <?page=3>; title=x; REL=next`: "https://a.example/v2/list?page=3",
	`<https://a.example/x>; rel="last next"`:              "https://a.example/x",
	`<?page=3>; rel="nextish"`:                            "",
	`garbage`:                                             "",
}

func TestNext(t *testing.T) {
	for link, want := range links {
		if got, err := nextOf(link); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", link, got, err, want)
		}
	}
}

func FuzzNextStaysAtItsOrigin(f *testing.F) {
	for link := range links {
		f.Add(link)
	}
	f.Add(`<//b.example/>; rel=next`)
	f.Fuzz(func(t *testing.T, link string) {
		next, _ := nextOf(link)
		if at, err := url.Parse(next); next != "" && err == nil && !SameOrigin(at, &url.URL{Scheme: "https", Host: "a.example"}) {
			t.Errorf("%q leads to %q", link, next)
		}
	})
}
