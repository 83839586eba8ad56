package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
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
	if target, _ := c.repo.reference("refs/remotes/origin/HEAD"); target != "" {
		return strings.TrimPrefix(target, "refs/remotes/origin/")
	}
	for _, prefix := range []string{"refs/remotes/origin/", "refs/heads/"} {
		for _, branch := range []string{"main", "master"} {
			if _, ok := c.repo.reference(prefix + branch); ok {
				return branch
			}
		}
	}
	return ""
}

// MergeBase returns the commit where HEAD left the default branch, origin's if the clone has it.
func (c *Checkout) MergeBase() (string, error) {
	if c.repo == nil {
		return "", noBaseline("%s is not in a Git repository", c.Root)
	}
	branch := c.DefaultBranch()
	for _, name := range []string{"refs/remotes/origin/" + branch, "refs/heads/" + branch} {
		if _, ok := c.repo.reference(name); ok {
			return c.MergeBaseWith(name)
		}
	}
	fetch := fmt.Sprintf("git fetch %sorigin %[2]s:refs/remotes/origin/%[2]s", c.repo.unshallow(), cmp.Or(branch, "main"))
	switch {
	case c.repo.wantsGit != "":
		return "", noBaseline("the clone shows no default branch; %s", c.repo.wantsGit)
	case branch != "":
		return "", fmt.Errorf("%w %q in this clone; run: %s", ErrNoRevision, branch, fetch)
	case c.repo.isShallow() || c.Branch == "":
		return "", noBaseline("the clone has no default branch; run: %s", fetch)
	}
	return "", noBaseline("the default branch is not known; run: git remote set-head origin --auto")
}

func noBaseline(format string, args ...any) error {
	return fmt.Errorf("%w to compare with: %s", ErrNoRevision, fmt.Sprintf(format, args...))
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
		return "", noBaseline("HEAD has no commit yet")
	}
	base, err := c.repo.mergeBase(c.Head, other.Head)
	if base != "" || err != nil {
		return base, err
	}
	if c.repo.isShallow() {
		const hint = "run: git fetch --unshallow origin (with actions/checkout, set fetch-depth: 0)"
		return "", fmt.Errorf("%w common to HEAD and %s in this shallow clone; %s", ErrNoRevision, revision, hint)
	}
	return "", fmt.Errorf("%w common to HEAD and %s", ErrNoRevision, revision)
}

// mergeBase walks back from both commits, newest first, marking which side
// reaches each. go-git's own reads all history and fails at the edge of a shallow
// clone. Here a commit beyond that edge still counts, so the first parent of
// the merge commit that CI checks out is found at depth one.
func (r *repository) mergeBase(a, b string) (string, error) {
	const fromA, fromB, belowBase = 1, 2, 4
	marks := map[string]int{}
	var queue []commit // oldest first
	var bases []string
	var damage error
	mark := func(id string, sides int) {
		if marks[id]&sides == sides {
			return
		}
		marks[id] |= sides
		if marks[id] == fromA|fromB {
			bases = append(bases, id)
		}
		found, err := r.readCommit(id)
		if err == nil {
			i, _ := slices.BinarySearchFunc(queue, found, func(a, b commit) int { return cmp.Compare(a.time, b.time) })
			queue = slices.Insert(queue, i, found)
		} else if !errors.Is(err, errNoObject) || !r.isShallow() {
			damage = err
		}
	}
	mark(a, fromA)
	mark(b, fromB)
	for damage == nil && slices.ContainsFunc(queue, func(c commit) bool { return marks[c.id]&belowBase == 0 }) {
		newest := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		sides := marks[newest.id]
		if sides == fromA|fromB {
			sides |= belowBase
		}
		for _, parent := range newest.parents {
			mark(parent, sides)
		}
	}
	i := slices.IndexFunc(bases, func(id string) bool { return marks[id]&belowBase == 0 })
	if i < 0 || damage != nil {
		return "", damage
	}
	return bases[i], nil
}
