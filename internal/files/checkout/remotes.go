package checkout

import (
	"slices"
	"strings"
)

// Matches reports whether a URL, in any spelling, is that of a remote.
func (c *Checkout) Matches(address string) bool {
	return slices.ContainsFunc(c.Remotes, func(remote string) bool { return SameRepository(remote, address) })
}

// SameRepository reports whether two Git URLs differ only in scheme, user, port,
// letter case, a ".git" suffix, or a host's own way to spell SSH access.
func SameRepository(a, b string) bool { return a != "" && canonical(a) == canonical(b) }

// otherNames are hosts that serve the same repositories as the domain above them.
var otherNames = []string{"ssh.github.com", "www.github.com", "altssh.gitlab.com", "altssh.bitbucket.org"}

func canonical(address string) string {
	address = strings.ToLower(strings.TrimSpace(address))
	separator := ":"
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address, separator = rest, "/"
	}
	host, path, _ := strings.Cut(address, separator)
	host = host[strings.LastIndex(host, "@")+1:]
	if i := strings.LastIndex(host, ":"); i > strings.LastIndex(host, "]") {
		host = host[:i]
	}
	path = strings.ReplaceAll(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "%20", " ")
	org, legacy := strings.CutSuffix(host, ".visualstudio.com")
	switch {
	case host == "ssh.dev.azure.com" || host == "vs-ssh.visualstudio.com":
		host, path = "dev.azure.com", strings.TrimPrefix(path, "v3/")
	case legacy:
		host, path = "dev.azure.com", org+"/"+strings.TrimPrefix(path, "defaultcollection/")
	case slices.Contains(otherNames, host):
		_, host, _ = strings.Cut(host, ".")
	case strings.HasPrefix(path, "scm/") && strings.Count(path, "/") == 2: // Bitbucket Data Center, over HTTP
		path = strings.TrimPrefix(path, "scm/")
	}
	return host + "/" + strings.Replace(path, "/_git/", "/", 1)
}

// remotes returns each remote's URLs, also as insteadOf expands them.
func (r *repository) remotes() []string {
	var origin, others []string
	for _, remote := range r.subsections("remote") {
		urls := slices.Concat(remote.OptionAll("url"), remote.OptionAll("pushurl"))
		for _, address := range urls {
			for _, rule := range r.subsections("url") {
				for _, prefix := range rule.OptionAll("insteadOf") {
					if rest, ok := strings.CutPrefix(address, prefix); ok {
						urls = append(urls, rule.Name+rest)
					}
				}
			}
		}
		if remote.Name == "origin" {
			origin = append(origin, urls...)
		} else {
			others = append(others, urls...)
		}
	}
	urls := slices.Concat(origin, others)
	for i, address := range urls { // CI systems put a token in the URL.
		if scheme, rest, ok := strings.Cut(address, "://"); ok && strings.HasPrefix(scheme, "http") {
			host, _, _ := strings.Cut(rest, "/")
			urls[i] = scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
		}
	}
	return urls
}
