package login

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Git returns the login for a repository over HTTP: from Git's settings and
// credential helpers, then .netrc, then the token variables of its host.
func (u *User) Git(ctx context.Context, at *url.URL) (Login, error) {
	return cmp.Or(u.stored(ctx, at), netrc(at), siteToken(at), jobToken(at)), nil
}

// Forge returns the token for a Git host's API.
func (u *User) Forge(ctx context.Context, api *url.URL) (Login, error) {
	site := &url.URL{Scheme: api.Scheme, Host: strings.ToLower(api.Host)}
	if site.Host == "api.github.com" {
		site.Host = "github.com"
	}
	if token := siteToken(site); token != (Login{}) {
		return token, nil
	}
	return cmp.Or(u.stored(ctx, site), netrc(api), netrc(site)), nil
}

// stored returns what Git would send. Pipelines often set up a helper that gives
// one token to whoever asks, and a manifest can name any host. So a login that
// Git also offers to a host that does not exist goes only to the remotes' hosts.
func (u *User) stored(ctx context.Context, at *url.URL) Login {
	found := u.askGit(ctx, at)
	atRemote := slices.ContainsFunc(u.Remotes, func(remote string) bool { return hasHost(remote, at) })
	if found == (Login{}) || at.Scheme == "https" && atRemote {
		return found
	}
	u.probe.Do(func() {
		u.anyHost = u.askGit(context.WithoutCancel(ctx), &url.URL{Scheme: "https", Host: "flate.invalid", Path: "/probe"})
	})
	// A helper may make a new password each time, and echoes a user that the URL names.
	mayBeTheSame := at.User != nil || found.Username == u.anyHost.Username || found.Password == u.anyHost.Password
	if u.anyHost != (Login{}) && mayBeTheSame {
		return Login{}
	}
	return found
}

// hasHost reports whether a remote, in any of Git's spellings, is at a URL's host.
func hasHost(remote string, at *url.URL) bool {
	if !strings.Contains(remote, "://") {
		remote = "ssh://" + strings.Replace(remote, ":", "/", 1)
	}
	parsed, err := url.Parse(remote)
	return err == nil && strings.EqualFold(parsed.Hostname(), at.Hostname()) &&
		(parsed.Scheme == "ssh" && at.Port() == "" || parsed.Port() == at.Port())
}

// askGit reads the header that CI checkouts leave in the repository's settings, and then asks the credential helpers.
func (u *User) askGit(ctx context.Context, at *url.URL) Login {
	bare := url.URL{Scheme: at.Scheme, Host: at.Host, Path: at.Path}
	header := u.runGit(ctx, "", "config", "--get-urlmatch", "http.extraHeader", bare.String())
	if name, value, _ := strings.Cut(header, ":"); strings.EqualFold(name, "Authorization") {
		return fromHeader(strings.TrimSpace(value))
	}
	// The path stays escaped, so that it cannot start another line of the protocol.
	path := strings.TrimPrefix(bare.EscapedPath(), "/")
	question := "protocol=" + at.Scheme + "\nhost=" + at.Host + "\npath=" + path + "\n"
	if at.User != nil {
		question += "username=" + url.PathEscape(at.User.Username()) + "\n"
	}
	var found Login
	for line := range strings.Lines(u.runGit(ctx, question, "credential", "fill")) {
		switch key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); key {
		case "username":
			found.Username = value
		case "password":
			found.Password = value
		}
	}
	return found
}

func fromHeader(value string) Login {
	scheme, token, _ := strings.Cut(value, " ")
	if strings.EqualFold(scheme, "Bearer") {
		return Login{Token: token}
	}
	pair, _ := base64.StdEncoding.DecodeString(token)
	user, password, _ := strings.Cut(string(pair), ":")
	return Login{Username: user, Password: password}
}

// runGit returns git's output, or "" if it fails or is not installed. It cannot prompt.
func (u *User) runGit(ctx context.Context, input string, args ...string) string {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "credential.interactive=false"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	cmd.Dir = u.Repository
	if cmd.Dir == "" {
		// Files of a pull request can pass for a bare repository, whose settings name programs to run.
		cmd.Env = append(cmd.Env, "GIT_DIR="+os.DevNull)
	}
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(input), time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return string(output)
}
