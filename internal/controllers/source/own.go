package source

import (
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"flate/internal/fetch"
	"flate/internal/files/checkout"
	"flate/internal/manifest"
	"flate/internal/store"
)

// An ownRepository says which references of the user's repository mean the work tree.
type ownRepository struct {
	branches []string
	// deployed is the root source's reference, if it has one of its own.
	deployed *fetch.GitRef
}

// ownRepository returns nil unless a URL is that of a remote or of the root
// source. The second covers forks, mirrors and unpacked archives.
func (c *Controller) ownRepository(address string, r *store.Reader) *ownRepository {
	var root sourcev1.GitRepository
	stated := false
	o, exists := r.Get(c.Root)
	if exists && c.Root.Is(manifest.GitRepository) && o.Decode(&root) == nil {
		// An assumed root says nothing about which branch is deployed.
		stated = !o.Assumed
	}
	if !c.Checkout.Matches(address) && !checkout.SameRepository(root.Spec.URL, address) {
		return nil
	}
	own := &ownRepository{branches: []string{c.Checkout.Branch}}
	if stated {
		own.deployed = new(gitRef(&root.Spec))
		branch, _ := followedBranch(*own.deployed)
		own.branches = append(own.branches, branch)
		return own
	}
	target := c.Checkout.DefaultBranch()
	switch {
	case c.Facts.Strict && c.Checkout.Branch != "":
	case target != "":
		own.branches = append(own.branches, target)
	default:
		own.branches = append(own.branches, "main", "master")
	}
	return own
}

// followedBranch returns the branch that ref follows, if it is not pinned to anything else.
func followedBranch(ref fetch.GitRef) (string, bool) {
	if ref.Commit == "" && strings.HasPrefix(ref.Name, "refs/heads/") {
		return strings.TrimPrefix(ref.Name, "refs/heads/"), true
	}
	if ref.Commit+ref.Name+ref.Tag+ref.SemVer != "" {
		return "", false
	}
	return ref.Branch, true
}

// follows reports whether ref means the work tree. A tag or commit means that
// revision, unless the root has the same one.
func (own *ownRepository) follows(ref fetch.GitRef) bool {
	if branch, ok := followedBranch(ref); ok {
		return slices.Contains(own.branches, branch)
	}
	return own.deployed != nil && fetch.GitReference("", ref) == fetch.GitReference("", *own.deployed)
}
