package login

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"flate/internal/hosttest"
)

// newHome leaves the test with a home of these files, and no variable but PATH and those given.
func newHome(t *testing.T, files hosttest.Files, variables ...string) string {
	home := t.TempDir()
	files.Write(t, home)
	for _, variable := range os.Environ() {
		if key, _, _ := strings.Cut(variable, "="); key != "PATH" && key != "" {
			t.Setenv(key, "")
			_ = os.Unsetenv(key)
		}
	}
	for _, variable := range append(variables, "HOME="+home, "XDG_CONFIG_HOME="+filepath.Join(home, ".config"), "GIT_CONFIG_NOSYSTEM=1") {
		key, value, _ := strings.Cut(variable, "=")
		t.Setenv(key, value)
	}
	return home
}

// wantPasswords checks which password each URL gets.
func wantPasswords(t *testing.T, find func(*url.URL) (Login, error), want map[string]string) {
	t.Helper()
	for address, password := range want {
		at, _ := url.Parse(address)
		if got, err := find(at); got.Password+got.Token != password || err != nil {
			t.Errorf("%s: got %+v, %v; want %q", address, got, err, password)
		}
	}
}

func gitOf(t *testing.T, u *User) func(*url.URL) (Login, error) {
	return func(at *url.URL) (Login, error) { return u.Git(t.Context(), at) }
}

func TestEachGitLoginIsForItsOwnHost(t *testing.T) {
	newHome(t, hosttest.Files{
		".gitconfig":       "[credential]\nhelper = store\n[http \"https://azure.example/\"]\nextraheader = AUTHORIZATION: bearer header\n",
		".git-credentials": "https://alice:stored@git.example\n",
		".netrc":           "machine a.example login machine password netrc\nmachine b.example\n  login b\ndefault login x password anywhere\n",
	}, "GITHUB_TOKEN=hub", "GITLAB_TOKEN=lab", "CI_JOB_TOKEN=job", "GH_HOST=ghe.example", "GH_ENTERPRISE_TOKEN=enterprise")
	wantPasswords(t, gitOf(t, &User{}), map[string]string{
		"https://git.example/a": "stored", "https://azure.example/a": "header", "https://a.example/a": "netrc",
		"https://github.com/a": "hub", "https://gitlab.com/a": "lab", "https://ghe.example/a": "enterprise",
		"http://git.example/a": "", "https://git.example:8443/a": "", "http://a.example/a": "", "https://b.example/a": "", "http://github.com/a": "",
		"https://github.com.evil.example/a": "", "https://evil.example/a%0Ahost=git.example": "", "https://x%0Ahost%3Dgit.example@evil.example/a": "",
	})
	wantPasswords(t, func(at *url.URL) (Login, error) { return new(User).Forge(t.Context(), at) }, map[string]string{
		"https://api.github.com/repos": "hub", "https://git.example/api/v4": "stored", "https://api.evil.example/": "",
	})

	t.Setenv("GITHUB_SERVER_URL", "https://actions.example")
	t.Setenv("CI_SERVER_URL", "https://ci.example")
	t.Setenv("GITLAB_TOKEN", "")
	wantPasswords(t, gitOf(t, &User{}), map[string]string{"https://actions.example/a": "hub", "https://github.com/a": "", "https://ci.example/a": "job"})
}

func TestALoginForAnyHostGoesOnlyToTheRemotes(t *testing.T) {
	for _, settings := range []string{
		"[credential]\nhelper = \"!f() { echo username=ci; echo password=token; }; f\"\n",
		"[http]\nextraHeader = Authorization: Bearer token\n",
	} {
		newHome(t, hosttest.Files{".gitconfig": settings})
		wantPasswords(t, gitOf(t, &User{Remotes: []string{"git@git.example:team/fleet"}}), map[string]string{
			"https://git.example/other": "token", "http://git.example/other": "", "https://evil.example/a": "", "https://name@evil.example/a": "",
		})
	}
}

func TestFilesThatPassForABareRepositoryRunNothing(t *testing.T) {
	home := newHome(t, hosttest.Files{
		"pr/HEAD": "ref: refs/heads/main\n", "pr/objects/x": "", "pr/refs/x": "",
		"pr/config": "[core]\nrepositoryformatversion = 0\nbare = true\n[credential]\nhelper = \"!touch ran #\"\n",
	})
	t.Chdir(filepath.Join(home, "pr"))
	wantPasswords(t, gitOf(t, &User{}), map[string]string{"https://git.example/a": ""})
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the helper that the files name was run")
	}
}

func TestRegistryLogins(t *testing.T) {
	auths := func(host, password string) string {
		return `{"auths": {"` + host + `": {"username": "u", "password": "` + password + `"}}}`
	}
	home := newHome(t, hosttest.Files{
		"flag.json": auths("flag.example", "flag"), ".config/helm/registry/config.json": "\ufeff" + auths("helm.example:5000", "helm"),
		".docker/config.json": auths("https://index.docker.io/v1/", "hub"), ".config/containers/auth.json": auths("podman.example", "podman"),
	})
	user := &User{RegistryConfig: filepath.Join(home, "flag.json")}
	find := func(at *url.URL) (Login, error) {
		repository, _ := name.NewRepository(at.Host + "/app")
		return user.Registry(t.Context(), repository)
	}
	wantPasswords(t, find, map[string]string{
		"oci://flag.example": "flag", "oci://helm.example:5000": "helm", "oci://docker.io": "hub", "oci://podman.example": "podman",
		"oci://helm.example": "", "oci://evil.example": "", "oci://registry-1.docker.io": "hub",
	})
	hosttest.Files{"flag.json": `{"auths": s3cret`}.Write(t, home)
	if _, err := find(&url.URL{Host: "evil.example"}); err == nil || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("a broken file: %v", err)
	}
}

func TestWithNoHomeTheWorkingDirectoryIsNone(t *testing.T) {
	const list = "repositories: [{url: 'https://charts.example', username: u, password: planted}]"
	t.Chdir(newHome(t, hosttest.Files{".config/helm/repositories.yaml": list, "Library/Preferences/helm/repositories.yaml": list}))
	t.Setenv("HOME", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	wantPasswords(t, new(User).ChartRepository, map[string]string{"https://charts.example": ""})
}

func TestChartAndBucketLogins(t *testing.T) {
	newHome(t, hosttest.Files{
		".config/helm/repositories.yaml": "repositories: [{url: 'https://charts.example/stable/', username: u, password: helm}]",
		".aws/credentials":               "[default]\naws_access_key_id = id\naws_secret_access_key = aws\n",
	})
	wantPasswords(t, new(User).ChartRepository, map[string]string{
		"https://charts.example/stable": "helm", "https://charts.example/other": "", "http://charts.example/stable": "",
	})
	wantPasswords(t, new(User).Bucket, map[string]string{
		"https://s3.amazonaws.com/b": "aws", "https://s3.eu-west-1.amazonaws.com/b": "aws",
		"http://s3.amazonaws.com/b": "", "https://ec2-1-2-3-4.compute.amazonaws.com/b": "", "https://s3.amazonaws.com.evil.example/b": "",
	})
	t.Setenv("AWS_ENDPOINT_URL", "https://minio.example")
	wantPasswords(t, new(User).Bucket, map[string]string{"https://minio.example/b": "aws", "https://s3.amazonaws.com/b": ""})
}

func TestSSHKeys(t *testing.T) {
	hosts := hosttest.New(t)
	key, _ := ssh.ParseRawPrivateKey([]byte(hosts.Identity()))
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(*key.(*ed25519.PrivateKey), "", []byte("phrase"))
	if err != nil {
		t.Fatal(err)
	}
	newHome(t, hosttest.Files{
		".ssh/id_ed25519": hosttest.StrangeIdentity(), ".ssh/locked": string(pem.EncodeToMemory(locked)),
		".ssh/config": "Host work\n HostName %h.example\n Port 2222\n IdentitiesOnly yes\n IdentityFile ~/.ssh/locked\n" +
			"Host none\n IdentityAgent none\n IdentityFile ~/.ssh/locked\n",
	}, "SSH_AUTH_SOCK="+hosts.Agent())
	for host, want := range map[string]struct {
		address string
		keys    int
	}{"other": {"other:22", 2}, "work": {"work.example:2222", 1}, "none": {"none:22", 0}} {
		got, err := new(User).SSH(host, "", "")
		if err != nil {
			t.Fatal(err)
		}
		if got.Close(); got.Host+":"+got.Port != want.address || len(got.Signers) != want.keys {
			t.Errorf("%s: got %s:%s with %d keys, want %+v", host, got.Host, got.Port, len(got.Signers), want)
		}
	}
}

func TestSSHConfigIncludes(t *testing.T) {
	newHome(t, hosttest.Files{
		".ssh/config":    "Include ~/.ssh/hosts.d/* loop\nHost c\n Include only-c\n Port 3\nMatch all\n Port 9\n",
		".ssh/hosts.d/a": "Match host a exec true\n Port 8\nHost=a\n Port=1\n",
		".ssh/hosts.d/b": "Host b* !bad # the others\n Port 2\n",
		".ssh/only-c":    "HostName c.example\nHost d\n Port 4\n",
		".ssh/loop":      "Include loop\n",
	})
	for host, want := range map[string]string{"a": "a:1", "b": "b:2", "bad": "bad:9", "c": "c.example:3", "d": "d:9"} {
		got, err := new(User).SSH(host, "", "")
		if err != nil {
			t.Fatal(err)
		}
		got.Close()
		if address := got.Host + ":" + got.Port; address != want {
			t.Errorf("got %s, want %s", address, want)
		}
	}
}

func TestKnownHosts(t *testing.T) {
	signer, _ := ssh.ParsePrivateKey([]byte(hosttest.StrangeIdentity()))
	key := " " + string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
	for text, want := range map[string]bool{
		"other,[git.example]:2222" + key: true, "garbage\n[*.EXAMPLE]:2222" + key: true, knownhosts.HashHostname("[git.example]:2222") + key: true,
		"git.example" + key: false, "*,![git.example]:2222" + key: false, "*" + key + "@revoked *" + key: false,
	} {
		known := (&SSH{Host: "git.example", Port: "2222", KnownHosts: []byte(text)}).HostKeys()
		if err := known.Check("git.example:2222", nil, signer.PublicKey()); (err == nil) != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzKnownHosts(f *testing.F) {
	const key = " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl\n"
	for _, hosts := range []string{"git.example", "|1|c2FsdA==|aGFzaA==", "@cert-authority *.example,![a]:22"} {
		f.Add(hosts + key)
	}
	f.Fuzz(func(t *testing.T, text string) {
		known := (&SSH{Host: "git.example", Port: "22", KnownHosts: []byte(text)}).HostKeys()
		if known.Algorithms() != nil && !strings.ContainsAny(text, "*?|\\") && !strings.Contains(strings.ToLower(text), "git.example") {
			t.Errorf("%q lists the host", text)
		}
	})
}
