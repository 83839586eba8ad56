package checkout

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// targetVariables name the branch that a pull request goes into, in GitHub, Gitea, GitLab, Azure, Bitbucket and Jenkins.
var targetVariables = []string{
	"GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "SYSTEM_PULLREQUEST_TARGETBRANCH",
	"BITBUCKET_PR_DESTINATION_BRANCH", "CHANGE_TARGET", "CI_DEFAULT_BRANCH",
}

// DefaultBranch returns the branch that changes are merged into: the one that
// the CI system names, else origin's HEAD, else main or master if the clone has
// one. It is empty if nothing says.
func (c *Checkout) DefaultBranch() string {
	for _, variable := range targetVariables {
		if branch := os.Getenv(variable); branch != "" {
			return strings.TrimPrefix(branch, "refs/heads/")
		}
	}
	if c.repo == nil {
		return ""
	}
	c.repo.mu.Lock()
	defer c.repo.mu.Unlock()
	if ref, err := c.repo.storage.Reference("refs/remotes/origin/HEAD"); err == nil && ref.Target() != "" {
		return strings.TrimPrefix(ref.Target().String(), "refs/remotes/origin/")
	}
	for _, prefix := range []string{"refs/remotes/origin/", "refs/heads/"} {
		for _, branch := range []string{"main", "master"} {
			if _, err := c.repo.storage.Reference(plumbing.ReferenceName(prefix + branch)); err == nil {
				return branch
			}
		}
	}
	return ""
}

// MergeBase returns the commit where HEAD left the default branch, origin's if the clone has it.
func (c *Checkout) MergeBase() (string, error) {
	if c.repo == nil {
		return "", fmt.Errorf("%w to compare with: %s is not in a Git repository", ErrNoRevision, c.Root)
	}
	branch := c.DefaultBranch()
	if branch == "" && (c.repo.isShallow() || c.Branch == "") {
		return "", fmt.Errorf("%w to compare with: the clone has no default branch; run: git fetch %sorigin main:refs/remotes/origin/main", ErrNoRevision, c.repo.unshallow())
	}
	if branch == "" {
		return "", fmt.Errorf("%w to compare with: the default branch is not known; run: git remote set-head origin --auto", ErrNoRevision)
	}
	for _, name := range []string{"refs/remotes/origin/" + branch, "refs/heads/" + branch} {
		if _, err := c.repo.commit(name); err == nil {
			return c.MergeBaseWith(name)
		}
	}
	return "", fmt.Errorf("%w %q in this clone; run: git fetch %sorigin %s:refs/remotes/origin/%s", ErrNoRevision, branch, c.repo.unshallow(), branch, branch)
}

func (r *repository) unshallow() string {
	if r.isShallow() {
		return "--unshallow "
	}
	return ""
}

// MergeBaseWith returns the best common ancestor of HEAD and a revision.
func (c *Checkout) MergeBaseWith(revision string) (string, error) {
	other, err := c.AtRevision(revision)
	if err != nil {
		return "", err
	}
	if c.Head == noCommit {
		return "", fmt.Errorf("%w to compare with: HEAD has no commit yet", ErrNoRevision)
	}
	if base, ok := c.repo.mergeBase(plumbing.NewHash(c.Head), plumbing.NewHash(other.Head)); ok {
		return base.String(), nil
	}
	if c.repo.isShallow() {
		return "", fmt.Errorf("%w common to HEAD and %s in this shallow clone; run: git fetch --unshallow origin (with actions/checkout, set fetch-depth: 0)", ErrNoRevision, revision)
	}
	return "", fmt.Errorf("%w common to HEAD and %s", ErrNoRevision, revision)
}

// mergeBase walks back from both commits, newest first, marking which side
// reaches each. go-git's own reads all history and fails at the edge of a shallow
// clone. Here a commit that the clone lacks still counts, so the first parent of
// the merge commit that CI checks out is found at depth one.
func (r *repository) mergeBase(a, b plumbing.Hash) (plumbing.Hash, bool) {
	const fromA, fromB, belowBase = 1, 2, 4
	r.mu.Lock()
	defer r.mu.Unlock()
	marks := map[plumbing.Hash]int{}
	var queue []*object.Commit // oldest first
	var bases []plumbing.Hash
	mark := func(hash plumbing.Hash, sides int) {
		if marks[hash]&sides == sides {
			return
		}
		if marks[hash] |= sides; marks[hash] == fromA|fromB {
			bases = append(bases, hash)
		}
		if commit, err := object.GetCommit(r.storage, hash); err == nil {
			i, _ := slices.BinarySearchFunc(queue, commit, func(a, b *object.Commit) int { return a.Committer.When.Compare(b.Committer.When) })
			queue = slices.Insert(queue, i, commit)
		}
	}
	mark(a, fromA)
	mark(b, fromB)
	for slices.ContainsFunc(queue, func(commit *object.Commit) bool { return marks[commit.Hash]&belowBase == 0 }) {
		commit := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		sides := marks[commit.Hash]
		if sides == fromA|fromB {
			sides |= belowBase
		}
		for _, parent := range commit.ParentHashes {
			mark(parent, sides)
		}
	}
	i := slices.IndexFunc(bases, func(hash plumbing.Hash) bool { return marks[hash]&belowBase == 0 })
	if i < 0 {
		return plumbing.ZeroHash, false
	}
	return bases[i], true
}
