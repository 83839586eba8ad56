package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"flate/internal/diag"
	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/files/artifact"
	"flate/internal/files/checkout"
	"flate/internal/files/filetree"
	"flate/internal/manifest"
	"flate/internal/manifest/placeholder"
	"flate/internal/reconcile/access"
	"flate/internal/reconcile/readiness"
	"flate/internal/scheduler"
	"flate/internal/store"
	"flate/internal/trouble"
)

// A clone is a commit's files before sparseCheckout, include and the ignore rules.
type clone struct {
	tree     *filetree.Tree
	revision string
	// identity names the files, in every run if immutable.
	identity              string
	immutable, isCheckout bool
	// part is the directory of the checkout that it holds, if just one.
	part string
}

func (c *Controller) git(ctx context.Context, o *manifest.Object, r *store.Reader) scheduler.Outcome {
	var repo sourcev1.GitRepository
	if err := o.Decode(&repo); err != nil {
		return invalid(err)
	}
	ref := gitRef(&repo.Spec)
	hold, warnings := findHold(o, r, "commit")
	_, mapped := c.Mappings.lookup(o.ID)
	if mapped || hold != nil && hold.Manager == "" && o.ID == c.Root {
		hold, warnings = nil, nil
	}
	if hold != nil {
		ref.Commit = ""
		hold.Displaces, ref.Commit = fetch.GitReference(repo.Spec.URL, ref), hold.Revision
		hold.Reference = fetch.GitReference(repo.Spec.URL, ref)
	}
	files, outcome := c.clone(ctx, o, &repo.Spec, ref, hold != nil && hold.Manager != "", r)
	outcome = hold.describe(outcome, warnings)
	if files == nil {
		return outcome
	}
	// Includes are a step of their own, so that waiting for one does not clone again.
	outcome.Then = func(_ context.Context, r *store.Reader) scheduler.Outcome {
		return scheduler.Stop(c.archive(o, &repo.Spec, *files, r))
	}
	return outcome
}

func gitRef(spec *sourcev1.GitRepositorySpec) fetch.GitRef {
	ref := fetch.GitRef{}
	if r := spec.Reference; r != nil {
		ref = fetch.GitRef{Commit: r.Commit, Name: r.Name, Tag: r.Tag, SemVer: r.SemVer, Branch: r.Branch}
	}
	if ref == (fetch.GitRef{}) {
		ref.Branch = "master" // src-git-bad-refs
	}
	ref.Submodules = spec.RecurseSubmodules
	return ref
}

// clone returns the files, or else nil and the final outcome. A commit that is
// held in the cluster is never the work tree, not even for the root.
func (c *Controller) clone(
	ctx context.Context, o *manifest.Object, spec *sourcev1.GitRepositorySpec, ref fetch.GitRef, held bool, r *store.Reader,
) (*clone, scheduler.Outcome) {
	if local := c.local(o); local != nil && !held {
		files, status := c.localClone(local, ref)
		return files, scheduler.Outcome{Status: status, Warnings: access.Unverified(o)}
	}
	if _, err := url.Parse(spec.URL); err != nil {
		return nil, scheduler.Stop(store.Fail(reasonURLInvalid, "failed to parse url '%s'", transport.Redact(spec.URL)).
			At("spec.url", ""))
	}
	a := access.ForGit(r, c.Facts, o)
	if a.Denied != nil {
		return nil, scheduler.Stop(*a.Denied)
	}
	own := c.ownRepository(spec.URL, r)
	if own != nil && !held && own.follows(ref) {
		files, status := c.localClone(c.Checkout, ref)
		return files, finish(a, false, status)
	}
	if own != nil && held {
		if files, outcome := c.fromOwnClone(ref, finish(a, false, store.Status{})); files != nil {
			return files, outcome
		}
	}
	commit, err := c.Client.Git(ctx, spec.URL, ref, a.Credentials)
	if err == nil {
		identity := fmt.Sprint(commit.Digest, " submodules ", ref.Submodules)
		files := &clone{tree: commit.Tree, revision: commit.Revision(), identity: identity, immutable: true}
		return files, finish(a, commit.AsUser, store.Status{})
	}
	reason := sourcev1.GitOperationFailedReason
	if errors.Is(err, fetch.ErrEmptyRepository) {
		reason = "EmptyGitRepository"
	}
	outcome := finish(a, false, a.Failure(err, reason, "failed to checkout and determine revision"))
	if outcome.Status.State == store.Degraded && errors.Is(err, fetch.ErrNotFound) && !errors.Is(err, fetch.ErrHidden) {
		hint := ""
		if spec.Reference == nil {
			hint = "with no spec.ref Flux follows the branch master, whatever the default branch is"
		}
		outcome.Status = outcome.Status.At("spec.ref", hint)
	}
	if own == nil || outcome.Status.State != store.Unknown {
		return nil, outcome
	}
	return c.fromOwnClone(ref, outcome)
}

// fromOwnClone reads another revision of the user's repository from their clone, when its host cannot be asked.
func (c *Controller) fromOwnClone(ref fetch.GitRef, unasked scheduler.Outcome) (*clone, scheduler.Outcome) {
	revision := ref.Commit
	branch, isBranch := followedBranch(ref)
	switch {
	case revision != "":
	case isBranch:
		revision = "refs/remotes/origin/" + branch
	case ref.Name != "":
		revision = ref.Name
	case ref.Tag != "":
		revision = "refs/tags/" + ref.Tag
	}
	at, err := c.Checkout.AtRevision(revision)
	if err != nil || placeholder.In(revision) {
		return nil, unasked
	}
	files, status := c.localClone(at, ref)
	outcome := scheduler.Outcome{Status: status, Warnings: unasked.Warnings}
	if ref.Commit == "" {
		outcome.Warnings = append(outcome.Warnings, diag.Diagnostic{
			Severity: diag.Warning, Code: diag.LocalRevision, Field: "spec.ref", Hint: "git fetch brings it up to date",
			Message: fmt.Sprintf("%s is read from your clone, since the host could not be asked", revision),
		})
	}
	return files, outcome
}

func (c *Controller) localClone(dir *checkout.Checkout, ref fetch.GitRef) (*clone, store.Status) {
	files := &clone{tree: dir.Tree(), isCheckout: dir == c.Checkout, part: c.partOf(dir)}
	files.identity, files.immutable = dir.Identity()
	name := cmp.Or(ref.Name, ref.Tag, ref.Branch)
	if ref.Commit != "" {
		name = ref.Branch
	}
	files.revision = fetch.Resolution{Name: name, Digest: dir.Digest()}.Revision()
	if ref.Submodules {
		var err error
		files.tree, err = dir.WithSubmodules()
		if err != nil {
			status := store.Fail(sourcev1.GitOperationFailedReason, "%v", err).At("spec.recurseSubmodules", "")
			if errors.Is(err, checkout.ErrSubmodule) {
				status = status.At("spec.recurseSubmodules", "run: git submodule update --init --recursive").Undecided()
				status.Unreachable = true
			}
			return nil, status
		}
		files.identity += " with submodules"
	}
	return files, store.Status{}
}

// archive makes the artifact of a clone: sparseCheckout, then the includes, then the ignore rules.
func (c *Controller) archive(
	o *manifest.Object, spec *sourcev1.GitRepositorySpec, files clone, r *store.Reader,
) store.Status {
	if len(spec.SparseCheckout) > 0 {
		if failure := files.makeSparse(spec.SparseCheckout); failure != nil {
			return *failure
		}
	}
	for i, include := range spec.Include {
		field := fmt.Sprintf("spec.include[%d]", i)
		id := manifest.GitRepository.Named(o.ID.Namespace, include.GitRepositoryRef.Name)
		other, blocked := readiness.Artifact(r, id, field, "NotFound", "NoArtifact")
		if blocked != nil {
			return *blocked
		}
		from, to := include.GetFromPath(), include.GetToPath()
		if err := files.include(other, from, to); err != nil {
			return store.Fail("CopyFailure", "failed to copy '%s' include from %s to %s: %v", id.Name, from, to, err).
				At(field, "")
		}
	}
	a := &artifact.Artifact{
		Revision: files.revision, Immutable: files.immutable, Checkout: files.isCheckout, Part: files.part,
	}
	a.FS, a.Digest = c.filter(files.tree, files.identity, spec.Ignore)
	if a.Checkout && !a.Immutable && len(spec.Include) == 0 && !spec.RecurseSubmodules {
		a.Layout = digestOf(o.JSON())
	}
	return stored(a)
}

func (files *clone) makeSparse(entries []string) *store.Status {
	prefixes := make([]string, len(entries))
	for i, entry := range entries {
		prefixes[i] = strings.TrimPrefix(entry, "./")
	}
	// The entries are compared as text, so deploy/app also keeps deploy/app-extra (src-sparse-checkout).
	files.tree = files.tree.Select(func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	files.identity = digestOf(append(prefixes, files.identity)...)
	for i, entry := range entries {
		_, err := files.tree.At(artifact.Path(entry))
		if trouble.Is(err) {
			return new(store.Fail(sourcev1.GitOperationFailedReason, "%v", err))
		}
		if err != nil {
			const format = "failed to sparse checkout directories: sparse checkout dir '%s' does not exist in repository"
			field := fmt.Sprintf("spec.sparseCheckout[%d]", i)
			return new(store.Fail(sourcev1.GitOperationFailedReason, format, entry).At(field, ""))
		}
	}
	return nil
}

// include moves part of another artifact in. Like a rename, it does not merge (src-include).
func (files *clone) include(other *artifact.Artifact, from, to string) error {
	from, to = artifact.Path(from), artifact.Path(to)
	moved, err := filetree.FromFS(other.FS).At(from)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the artifact has no %s", from)
	}
	if err != nil {
		return err
	}
	existing, err := files.tree.At(to)
	if err == nil && (existing.IsDir() || moved.IsDir()) {
		return fmt.Errorf("%s already exists", to)
	}
	for dir := path.Dir(to); dir != "."; dir = path.Dir(dir) {
		if existing, err := files.tree.At(dir); err == nil && !existing.IsDir() {
			return fmt.Errorf("%s is not a directory", dir)
		}
	}
	files.tree = files.tree.With(to, moved)
	files.identity, files.immutable = digestOf(files.identity, other.Digest, from, to), files.immutable && other.Immutable
	return nil
}
