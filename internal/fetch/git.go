package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"flate/internal/fetch/transport"
	"flate/internal/fetch/versions"
	"flate/internal/files/filetree"
)

// ErrEmptyRepository is the [ErrNotFound] of a Git repository with no commits.
var ErrEmptyRepository = transport.Errorf(ErrNotFound, "git repository is empty")

// A GitRef chooses a commit by the first of its fields that is set. The zero
// value is the remote's default branch.
type GitRef struct {
	// Commit is a full hash. It must be on Branch, or without that on any branch.
	Commit string
	// Name is a full reference. Any but a tag must be on a branch, as Commit must.
	Name   string
	Tag    string
	SemVer string
	Branch string
	// Short is what "git fetch" takes: a tag, a branch, a full reference or a full hash.
	Short string
	// Submodules fills in the submodules, which are otherwise empty directories.
	Submodules bool
}

func (r GitRef) track() string {
	switch {
	case r.Commit != "" && r.Branch != "":
		return "commit " + r.Commit + " on " + r.Branch
	case r.Commit != "":
		return "commit " + r.Commit
	case r.Name != "":
		return "name " + r.Name
	case r.Tag != "":
		return "tag " + r.Tag
	case r.SemVer != "":
		return "semver " + r.SemVer
	case r.Branch != "":
		return "branch " + r.Branch
	}
	return "ref " + cmp.Or(r.Short, "HEAD")
}

// GitReference returns the reference that [Client.Git] resolves.
func GitReference(address string, ref GitRef) Reference {
	return Reference{Kind: KindGit, URL: transport.WithoutLogin(address), Track: ref.track()}
}

// A Commit is the files of a Git commit. Its Resolution gives Flux's revision.
type Commit struct {
	Resolution
	Hash string
	// Tree has no ignore rules applied.
	Tree *filetree.Tree

	snapshot Blob
}

// Git returns the commit that ref chooses. The URL is http, https, ssh or "user@host:path".
func (c *Client) Git(ctx context.Context, address string, ref GitRef, creds Credentials) (*Commit, error) {
	commit, err := c.commit(ctx, address, ref, creds)
	if err == nil && ref.Submodules {
		err = (&submoduleWalk{client: c}).fill(ctx, address, commit, creds, 0)
	}
	if err != nil {
		return nil, err
	}
	return commit, nil
}

func (c *Client) commit(ctx context.Context, address string, ref GitRef, creds Credentials) (*Commit, error) {
	if plumbing.IsHash(ref.Short) {
		ref.Commit = ref.Short
	}
	r := c.gitRequest(address, GitReference(address, ref), creds)
	if ref.Commit != "" && ref.Short == "" {
		r.terms = " on a branch"
	}
	resolution, err := c.resolveHeld(ctx, r, func(to target, held string) (Resolution, error) {
		if held != "" {
			return c.resolveCommit(ctx, to, GitRef{Short: held})
		}
		return c.resolveCommit(ctx, to, ref)
	})
	if err != nil {
		return nil, err
	}
	hash := strings.TrimPrefix(resolution.Digest, "sha1:")
	if !plumbing.IsHash(hash) {
		return nil, fmt.Errorf("%s: %.80q is not a commit", r.ref, hash)
	}
	blob, err := c.snapshot(ctx, r, plumbing.NewHash(hash))
	if err != nil {
		return nil, err
	}
	tree, _ := c.trees.Do(ctx, blob.Digest, func() (*filetree.Tree, error) {
		return filetree.Lazy(".", func() (*filetree.Tree, error) {
			tree, _, err := openSnapshot(blob)
			return tree, err
		}), nil
	})
	return &Commit{resolution, hash, tree, blob}, nil
}

func (c *Client) gitRequest(address string, ref Reference, creds Credentials) request {
	to := c.target(expandSCP(address), creds)
	to.url = strings.TrimRight(to.url, "/")
	return request{ref: ref, to: to}
}

// expandSCP turns "user@host:path" into an ssh URL.
func expandSCP(address string) string {
	host, path, ok := strings.Cut(address, ":")
	if !ok || strings.HasPrefix(path, "//") || !strings.Contains(host, "@") || strings.Contains(host, "/") {
		return address
	}
	return "ssh://" + host + "/" + strings.TrimPrefix(path, "/")
}

func (c *Client) resolveCommit(ctx context.Context, to target, ref GitRef) (Resolution, error) {
	remote, err := c.advert(ctx, to)
	if err != nil {
		return Resolution{}, err
	}
	var name string
	var candidates []string
	switch {
	case ref.Commit != "":
		resolution := Resolution{Name: ref.Branch, Digest: "sha1:" + strings.ToLower(ref.Commit)}
		return resolution, c.checkCommit(ctx, remote, ref)
	case ref.Name != "":
		return c.resolveName(ctx, remote, ref)
	case ref.Tag != "":
		name, candidates = ref.Tag, []string{"refs/tags/" + ref.Tag}
	case ref.SemVer != "":
		name, err = c.highestGitTag(ctx, remote, ref.SemVer)
		if err != nil {
			return Resolution{}, err
		}
		candidates = []string{"refs/tags/" + name}
	case ref.Branch != "":
		name, candidates = ref.Branch, []string{"refs/heads/" + ref.Branch}
	default:
		name = cmp.Or(ref.Short, "HEAD")
		candidates = []string{name, "refs/" + name, "refs/tags/" + name, "refs/heads/" + name}
	}
	for _, candidate := range candidates {
		if hash, ok := remote.commits[candidate]; ok {
			return Resolution{Name: name, Digest: "sha1:" + hash.String()}, nil
		}
	}
	return Resolution{}, noReference(candidates[len(candidates)-1])
}

func noReference(name string) error {
	return transport.Errorf(ErrNotFound, "couldn't find remote ref %q", name)
}

// resolveName takes a name only as the host lists it: not HEAD, and "^{}" only
// after an annotated tag (src-git-ref-spellings).
func (c *Client) resolveName(ctx context.Context, remote *advert, ref GitRef) (Resolution, error) {
	full, peeled := strings.CutSuffix(ref.Name, "^{}")
	hash, ok := remote.commits[full]
	if !ok || !strings.HasPrefix(full, "refs/") || peeled && hash == remote.tips[full] {
		return Resolution{}, noReference(ref.Name)
	}
	resolution := Resolution{Name: ref.Name, Digest: "sha1:" + hash.String()}
	if strings.HasPrefix(full, "refs/heads/") || strings.HasPrefix(full, "refs/tags/") {
		return resolution, nil
	}
	return resolution, c.checkCommit(ctx, remote, GitRef{Commit: hash.String(), Branch: ref.Branch})
}

// checkCommit fails where Flux would not find a commit, since it clones only branches.
func (c *Client) checkCommit(ctx context.Context, remote *advert, ref GitRef) error {
	const unresolved = "unable to resolve commit object for '%s': %s"
	if !plumbing.IsHash(ref.Commit) {
		return transport.Errorf(ErrNotFound, unresolved, ref.Commit, "it is not a full hash")
	}
	if ref.Short != "" { // The git program can ask for any commit.
		return nil
	}
	branches, cause := remote.names("refs/heads/"), "object not found: Flux clones only branches, and it is on none"
	if ref.Branch != "" {
		if !slices.Contains(branches, ref.Branch) {
			return noReference("refs/heads/" + ref.Branch)
		}
		branches, cause = []string{ref.Branch}, fmt.Sprintf("it is not on branch '%s'", ref.Branch)
	}
	tips := make([]plumbing.Hash, len(branches))
	for i, branch := range branches {
		tips[i] = remote.commits["refs/heads/"+branch]
	}
	found, err := c.reaches(ctx, remote, tips, plumbing.NewHash(ref.Commit))
	if err == nil && !found {
		return transport.Errorf(ErrNotFound, unresolved, ref.Commit, cause)
	}
	return err
}

// reaches reports whether a commit is in the history of some tips.
func (c *Client) reaches(ctx context.Context, remote *advert, tips []plumbing.Hash, commit plumbing.Hash) (bool, error) {
	if len(tips) == 0 || slices.Contains(tips, commit) {
		return len(tips) > 0, nil
	}
	// If it is, a client that has the tips lacks nothing. That saves downloading the history.
	if remote.capabilities.Supports(capability.AllowReachableSHA1InWant) {
		lacking, err := c.fetch(ctx, remote, want{
			hashes: []plumbing.Hash{commit}, have: tips, history: true, commitsOnly: true,
		})
		if err == nil && len(lacking.Objects) == 0 {
			return true, nil
		}
	}
	history, err := c.fetch(ctx, remote, want{hashes: tips, history: true, commitsOnly: true})
	return err == nil && history.HasEncodedObject(commit) == nil, err
}

// highestGitTag breaks a tie between equal versions by the latest commit time.
func (c *Client) highestGitTag(ctx context.Context, remote *advert, constraint string) (string, error) {
	best, err := versions.Highest(remote.names("refs/tags/"), constraint)
	if len(best) == 0 {
		return "", cmp.Or(err, transport.Errorf(ErrNotFound, "no match found for semver: %s", constraint))
	}
	if len(best) == 1 {
		return best[0], nil
	}
	tied := want{commitsOnly: true}
	for _, tag := range best {
		tied.hashes = append(tied.hashes, remote.tips["refs/tags/"+tag])
	}
	objects, err := c.fetch(ctx, remote, tied)
	if err != nil {
		return "", err
	}
	winner, latest := best[0], time.Time{}
	for _, tag := range best {
		commit, err := object.GetCommit(objects, remote.commits["refs/tags/"+tag])
		if err == nil && !commit.Committer.When.Before(latest) {
			winner, latest = tag, commit.Committer.When
		}
	}
	return winner, nil
}

// names returns the sorted references below a prefix, without it.
func (a *advert) names(prefix string) []string {
	var names []string
	for _, full := range slices.Sorted(maps.Keys(a.commits)) {
		if name, ok := strings.CutPrefix(full, prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// GitRefs returns the selected references below "refs/heads/" or "refs/tags/", each with "sha1:" and its commit.
func (c *Client) GitRefs(
	ctx context.Context, address, prefix string, selection Selection, creds Credentials,
) ([]Item, error) {
	track := strings.TrimSpace(prefix + "* " + selection.Key)
	ref := Reference{Kind: KindGitRefs, URL: transport.WithoutLogin(address), Track: track}
	resolution, err := c.resolve(ctx, c.gitRequest(address, ref, creds), func(to target) (Resolution, error) {
		remote, err := c.advert(ctx, to)
		if errors.Is(err, ErrEmptyRepository) {
			return Resolution{}, nil
		} else if err != nil {
			return Resolution{}, err
		}
		names, err := selection.Pick(remote.names(prefix))
		items := make([]Item, len(names))
		for i, name := range names {
			items[i] = Item{name, "sha1:" + remote.commits[prefix+name].String()}
		}
		return Resolution{Items: items}, err
	})
	return resolution.Items, err
}
