package fetch

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"flate/internal/fetch/transport"
)

// A Rewrite replaces the start of a URL.
type Rewrite struct{ From, To string }

// ParseRewrite reads "FROM=TO". Either side may be in the form "git@host:".
func ParseRewrite(text string) (Rewrite, error) {
	from, to, _ := strings.Cut(text, "=")
	rewrite := Rewrite{expandSCP(from), expandSCP(to)}
	for _, side := range []string{rewrite.From, rewrite.To} {
		at, err := url.Parse(side)
		if err != nil || at.Host == "" || !slices.Contains([]string{"http", "https", "ssh", "oci"}, at.Scheme) {
			return Rewrite{}, errors.New("write FROM=TO, each the start of a URL, as in " +
				"ssh://git@github.com/=https://github.com/ or oci://docker.io=oci://mirror.example/hub")
		}
	}
	if (rewrite.From[:3] == "oci") != (rewrite.To[:3] == "oci") {
		return Rewrite{}, errors.New("an oci:// URL can be rewritten only to another")
	}
	return Rewrite{strings.TrimRight(rewrite.From, "/"), strings.TrimRight(rewrite.To, "/")}, nil
}

// A target is where requests go, after rewrites, and with which credentials.
type target struct {
	url   string
	creds Credentials
}

// target applies the longest matching rewrite. A login stays behind if the host changes.
func (c *Client) target(address string, creds Credentials) target {
	var best Rewrite
	bare := transport.WithoutLogin(address)
	for _, rewrite := range c.options.Rewrites {
		rest, ok := strings.CutPrefix(bare, rewrite.From)
		whole := rest == "" || rest == ".git" || rest[0] == '/'
		if ok && whole && len(rewrite.From) > len(best.From) {
			best = rewrite
		}
	}
	if best.From == "" {
		return target{address, creds}
	}
	moved := best.To + bare[len(best.From):]
	if !sameOrigin(address, moved) {
		creds = creds.withoutLogin()
		creds.AsUser, creds.mirrored = true, true
	}
	return target{moved, creds}
}

func sameOrigin(a, b string) bool {
	first, err1 := url.Parse(a)
	second, err2 := url.Parse(b)
	return err1 == nil && err2 == nil && transport.SameOrigin(first, second)
}
