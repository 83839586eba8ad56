package fetch_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"flate/internal/fetch"
	"flate/internal/hosttest"
)

const gitURL = "https://git.example/team/app"

func TestGitChoosesTheCommit(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	repo := hosts.Repo(gitURL)
	first, second := repo.Commit("main", files{"is": "first"}), repo.Commit("main", files{"is": "second"})
	old, tip := repo.Commit("main", files{"is": "old"}), repo.Commit("main", files{"is": "tip"})
	side := repo.Commit("side", files{"is": "side"})
	hosttest.Git(t, repo.Dir, "update-ref", "refs/pull/7/head", old)
	repo.Tag("v1.0.0", first)
	repo.Tag("v1.1.0+b", first)
	repo.Tag("v1.1.0+a", second)
	repo.Tag("v1.12", tip)
	repo.Tag("v1.2.0-rc.1", side)
	for name, tc := range map[string]struct {
		ref            fetch.GitRef
		revision, file string
	}{
		"default branch":            {fetch.GitRef{}, "HEAD@sha1:" + tip, "tip"},
		"branch":                    {fetch.GitRef{Branch: "side"}, "side@sha1:" + side, "side"},
		"annotated tag":             {fetch.GitRef{Tag: "v1.0.0"}, "v1.0.0@sha1:" + first, "first"},
		"tag outranks range":        {fetch.GitRef{Tag: "v1.0.0", SemVer: "*"}, "v1.0.0@sha1:" + first, "first"},
		"tie goes to latest commit": {fetch.GitRef{SemVer: "1.x"}, "v1.1.0+a@sha1:" + second, "second"},
		"range with pre-releases":   {fetch.GitRef{SemVer: ">=1.0.0-0"}, "v1.2.0-rc.1@sha1:" + side, "side"},
		"full name":                 {fetch.GitRef{Name: "refs/pull/7/head"}, "refs/pull/7/head@sha1:" + old, "old"},
		"peeled name":               {fetch.GitRef{Name: "refs/tags/v1.0.0^{}"}, "refs/tags/v1.0.0^{}@sha1:" + first, "first"},
		"commit that is no tip":     {fetch.GitRef{Commit: old}, "sha1:" + old, "old"},
		"commit on its branch":      {fetch.GitRef{Commit: old, Branch: "main"}, "main@sha1:" + old, "old"},
		"short name":                {fetch.GitRef{Short: "v1.0.0"}, "v1.0.0@sha1:" + first, "first"},
		"short that is a hash":      {fetch.GitRef{Short: old}, "sha1:" + old, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			commit, err := newClient(t, hosts).Git(t.Context(), gitURL+".git", tc.ref, anonymous)
			check(t, err)
			wantEqual(t, commit.Revision(), tc.revision)
			wantFiles(t, commit.Tree, files{"is": tc.file})
		})
	}

	absent := strings.Repeat("1", 40)
	for text, ref := range map[string]fetch.GitRef{
		`remote ref "refs/heads/master"`:  {Branch: "master"},
		`remote ref "refs/tags/v9"`:       {Tag: "v9"},
		`remote ref "HEAD"`:               {Name: "HEAD"},
		`remote ref "refs/heads/main^{}"`: {Name: "refs/heads/main^{}"},
		"no match found for semver":       {SemVer: "9.x"},
		"not on branch 'main'":            {Commit: side, Branch: "main"},
		"not a full hash":                 {Commit: old[:8]},
		absent:                            {Commit: absent},
	} {
		_, err := newClient(t, hosts).Git(t.Context(), gitURL, ref, anonymous)
		wantError(t, err, fetch.ErrNotFound, text)
	}

	t.Run("server that gives out any commit", func(t *testing.T) {
		hosttest.Git(t, repo.Dir, "config", "uploadpack.allowAnySHA1InWant", "true")
		hosttest.Git(t, repo.Dir, "config", "uploadpack.allowFilter", "true")
		commit, err := newClient(t, hosts).Git(t.Context(), gitURL, fetch.GitRef{Commit: old, Branch: "main"}, anonymous)
		check(t, err)
		wantFiles(t, commit.Tree, files{"is": "old"})
		_, err = newClient(t, hosts).Git(t.Context(), gitURL, fetch.GitRef{Commit: absent}, anonymous)
		wantError(t, err, fetch.ErrNotFound, absent)
	})
}

func TestGitFindsACommitOnlyOnABranch(t *testing.T) {
	t.Parallel()
	for _, modern := range []string{"false", "true"} {
		hosts := hosttest.New(t)
		repo := hosts.Repo(gitURL)
		hosttest.Git(t, repo.Dir, "config", "uploadpack.allowAnySHA1InWant", modern)
		hosttest.Git(t, repo.Dir, "config", "uploadpack.allowFilter", modern)
		old, squashed := repo.Commit("side", files{"is": "old"}), repo.Commit("refs/pull/1/head", files{"is": "pull"})
		repo.Commit("side", files{"is": "tip"})
		repo.Commit("main", files{"is": "main"})
		repo.Tag("v1", squashed)

		client := newClient(t, hosts)
		for _, ref := range []fetch.GitRef{{Commit: old}, {Tag: "v1"}, {Short: squashed}} {
			_, err := client.Git(t.Context(), gitURL, ref, anonymous)
			check(t, err)
		}
		for _, ref := range []fetch.GitRef{{Commit: squashed}, {Commit: squashed, Tag: "v1"}, {Name: "refs/pull/1/head"}} {
			_, err := client.Git(t.Context(), gitURL, ref, anonymous)
			wantError(t, err, fetch.ErrNotFound, "Flux clones only branches")
		}
	}
}

func TestGitRepositoriesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Repo("https://git.example/empty")
	hosts.File("https://git.example/page", "<html>")
	hosts.File("https://git.example/blank", "")
	hosts.File("https://git.example/login", "<html>")
	hosts.Handle("https://git.example/sso", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) })
	for _, tc := range []struct {
		url  string
		kind error
		text string
	}{
		{"https://git.example/empty", fetch.ErrEmptyRepository, "empty"},
		{"https://git.example/absent", fetch.ErrHidden, "repository not found"},
		{"https://git.example/page", nil, "not a Git server"},
		{"https://git.example/blank", nil, "not a Git server"},
		{"https://git.example/sso", fetch.ErrRefused, "login page"},
		{"file:///etc", fetch.ErrInvalidURL, "not an http, https or ssh URL"},
		{"/etc", fetch.ErrInvalidURL, "not an http, https or ssh URL"},
		{"ext::sh -c true", fetch.ErrInvalidURL, "not an http, https or ssh URL"},
	} {
		_, err := newClient(t, hosts).Git(t.Context(), tc.url, fetch.GitRef{Branch: "main"}, anonymous)
		wantError(t, err, tc.kind, tc.text)
	}
}

func TestGitTreeThatRepeatsItself(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Repo(gitURL).Explode("main")
	_, err := newClient(t, hosts).Git(t.Context(), gitURL, fetch.GitRef{}, anonymous)
	wantError(t, err, fetch.ErrLimit, "file count limit")
}

func TestGitLogins(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Repo(gitURL).Commit("main", files{"a": "1"})
	hosts.Login("git.example", "bot", "s3cret")
	client := newClient(t, hosts)
	for address, creds := range map[string]fetch.Credentials{
		gitURL:          {Username: "bot", Password: "s3cret"},
		gitURL + ".git": {BearerToken: "s3cret"},
		"https://bot:s3cret@git.example/team/app": {},
	} {
		_, err := client.Git(t.Context(), address, fetch.GitRef{}, creds)
		check(t, err)
	}
	// The content is at hand by now, and must still be refused.
	for _, address := range []string{gitURL, "https://bot:wr0ng@git.example/team/app"} {
		_, err := client.Git(t.Context(), address, fetch.GitRef{}, anonymous)
		if wantError(t, err, fetch.ErrRefused, "authentication required"); strings.Contains(err.Error(), "wr0ng") {
			t.Errorf("the error quotes the password: %v", err)
		}
	}
}

func TestGitFollowsAMovedRepositoryWithoutItsLogin(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hosts.Repo("https://new.example/team/app").Commit("main", files{"a": "1"})
	hosts.Intercept("git.example", hosttest.Redirect("https://new.example"))
	commit, err := newClient(t, hosts).Git(t.Context(), gitURL, fetch.GitRef{}, fetch.Credentials{Username: "bot", Password: "s3cret"})
	check(t, err)
	wantFiles(t, commit.Tree, files{"a": "1"})
	wantEqual(t, hosts.Requests(), []string{
		"GET git.example/team/app/info/refs?service=git-upload-pack +login",
		"GET new.example/team/app/info/refs?service=git-upload-pack",
		"POST new.example/team/app/git-upload-pack",
	})
}

func TestGitDownloadsACommitOnce(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	repo := hosts.Repo(gitURL)
	hash := repo.Commit("main", files{"a": "1"})
	repo.Tag("v1.0.0", hash)
	client := newClient(t, hosts)
	var all sync.WaitGroup
	for _, ref := range []fetch.GitRef{{Branch: "main"}, {Branch: "main"}, {Tag: "v1.0.0"}, {Commit: hash}} {
		all.Go(func() {
			if _, err := client.Git(t.Context(), gitURL, ref, anonymous); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	wantEqual(t, len(hosts.Requests()), 2)
}

func TestGitSubmodulesAndLinks(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	module := func(path, url string) string {
		return "[submodule \"" + path + "\"]\npath = " + path + "\nurl = " + url + "\n"
	}
	deep := hosts.Repo("https://other.example/deep").Commit("main", files{"deep.yaml": "deep"})
	lib := hosts.Repo("https://git.example/team/lib").Commit("main", files{
		"lib.yaml": "lib", "deep": hosttest.Submodule(deep), ".gitmodules": module("deep", "https://other.example/deep"),
	})
	hosts.Repo(gitURL).Commit("main", files{
		"lib": hosttest.Submodule(lib), ".gitmodules": module("lib", "../lib.git"), "secret": hosttest.Link("/etc/passwd"),
	})
	hosts.Repo(gitURL).Commit("local", files{"lib": hosttest.Submodule(lib), ".gitmodules": module("lib", "file:///etc")})
	client, creds := newClient(t, hosts), fetch.Credentials{Username: "bot", Password: "s3cret"}

	plain, err := client.Git(t.Context(), gitURL, fetch.GitRef{Branch: "main"}, creds)
	check(t, err)
	wantFiles(t, plain.Tree, files{".gitmodules": module("lib", "../lib.git")})

	full, err := client.Git(t.Context(), gitURL, fetch.GitRef{Branch: "main", Submodules: true}, creds)
	check(t, err)
	got := hosttest.Read(t, full.Tree)
	wantEqual(t, got["lib/lib.yaml"]+" "+got["lib/deep/deep.yaml"], "lib deep")
	wantEqual(t, len(matching(hosts, "other.example", "+login")), 0)

	_, err = client.Git(t.Context(), gitURL, fetch.GitRef{Branch: "local", Submodules: true}, creds)
	wantError(t, err, fetch.ErrInvalidURL, `submodule "lib"`)
}

func TestGitOverSSH(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	hash := hosts.Repo(gitURL).Commit("main", files{"a": "1"})
	good := fetch.Credentials{Identity: hosts.Identity(), KnownHosts: hosts.KnownHosts("git.example")}
	for _, address := range []string{"ssh://git@git.example/team/app", "git@git.example:team/app.git"} {
		commit, err := newClient(t, hosts).Git(t.Context(), address, fetch.GitRef{Branch: "main"}, good)
		check(t, err)
		wantEqual(t, commit.Hash, hash)
		wantFiles(t, commit.Tree, files{"a": "1"})
	}
	_, err := newClient(t, hosts).Git(t.Context(), "ssh://git@git.example/absent", fetch.GitRef{}, good)
	wantError(t, err, fetch.ErrRefused, "repository not found")

	stranger := good
	stranger.Identity = hosttest.StrangeIdentity()
	_, err = newClient(t, hosts).Git(t.Context(), "ssh://git@git.example/team/app", fetch.GitRef{}, stranger)
	wantError(t, err, fetch.ErrRefused, "unable to authenticate")

	hosts.Requests()
	for text, known := range map[string]string{"key is unknown": hosts.KnownHosts("other.example"), "key mismatch": hosttest.New(t).KnownHosts("git.example")} {
		_, err = newClient(t, hosts).Git(t.Context(), "ssh://git@git.example/team/app", fetch.GitRef{}, fetch.Credentials{Identity: good.Identity, KnownHosts: known})
		wantError(t, err, fetch.ErrRefused, text)
	}
	if offered := hosts.Requests(); offered != nil {
		t.Errorf("a key was offered to a host that is not known: %v", offered)
	}
}

func TestGitRefs(t *testing.T) {
	t.Parallel()
	hosts := hosttest.New(t)
	repo := hosts.Repo(gitURL)
	main, side := repo.Commit("main", files{"a": "1"}), repo.Commit("feature/x", files{"a": "2"})
	repo.Tag("v1.0.0", main)
	all := fetch.Selection{Pick: func(names []string) ([]string, error) { return names, nil }}
	client := newClient(t, hosts)
	branches, err := client.GitRefs(t.Context(), gitURL, "refs/heads/", all, anonymous)
	check(t, err)
	wantEqual(t, branches, []fetch.Item{{Name: "feature/x", Digest: "sha1:" + side}, {Name: "main", Digest: "sha1:" + main}})
	tags, err := client.GitRefs(t.Context(), gitURL, "refs/tags/", all, anonymous)
	check(t, err)
	wantEqual(t, tags, []fetch.Item{{Name: "v1.0.0", Digest: "sha1:" + main}})
}
