package checkout

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"flate/internal/trouble"
)

// A database reads the objects, references and index of a repository. An id is
// a hash in hexadecimal. It is safe for concurrent use.
type database interface {
	// object returns the content of a blob, tree or commit, or errNoObject.
	object(id string) ([]byte, error)
	// head returns the reference that HEAD names and its commit. Either may be empty.
	head() (reference, commit string)
	// reference reports whether a full name exists, and what it points to if it is symbolic.
	reference(name string) (target string, ok bool)
	// resolve returns the commit of a revision.
	resolve(revision string) (id string, ok bool)
	// index returns the staged files.
	index() ([]entry, error)
}

var errNoObject = errors.New("the clone lacks a Git object")

// An entry is one of a tree, or of the index, where its name is a whole path.
type entry struct {
	name string
	mode filemode.FileMode
	id   string
	// leftOut marks what a sparse checkout keeps off the disk.
	leftOut bool
}

// A feature is something that Git makes, and that go-git cannot read or reads slowly.
type feature struct {
	name   string
	usedBy func(*repository) bool
	// essential is set if even the work tree cannot be read without it.
	essential bool
}

var features = []feature{
	{"SHA-256 objects", func(r *repository) bool { return r.setting("extensions", "objectFormat") == "sha256" }, true},
	{"a split index", func(r *repository) bool { return holds(r.dir, "sharedindex.*") }, true},
	{"a reftable", func(r *repository) bool { return r.setting("extensions", "refStorage") == "reftable" }, false},
	{"packs of git maintenance", func(r *repository) bool { return holds(r.objects("pack"), "loose-*.pack") }, false},
	{"alternates", func(r *repository) bool { return holds(r.objects("info"), "alternates") }, false},
}

func (r *repository) objects(dir string) string { return filepath.Join(r.common, "objects", dir) }

// chooseDatabase takes go-git, unless the repository has one of the features and git is installed.
func (r *repository) chooseDatabase() error {
	i := slices.IndexFunc(features, func(f feature) bool { return f.usedBy(r) })
	if i < 0 {
		r.database = openLibrary(r)
		return nil
	}
	if _, err := exec.LookPath("git"); err == nil {
		r.database = openProgram(r)
		return nil
	}
	r.database = openLibrary(r)
	r.wantsGit = fmt.Sprintf("it uses %s, so install git, which flate then reads it with", features[i].name)
	if features[i].essential {
		return trouble.Errorf("cannot read the repository at %s: %s", r.root, r.wantsGit)
	}
	return nil
}

// read returns the object that lies at a path. Any error is flate's own trouble.
func (r *repository) read(name, id string) ([]byte, error) {
	data, err := r.object(id)
	switch {
	case err == nil:
		return data, nil
	case !errors.Is(err, errNoObject):
		return nil, trouble.Errorf("cannot read the Git object of %s: %w", name, err)
	case r.isPartial():
		const hint = "it is a partial clone, so run: git fetch --refetch --no-filter origin"
		return nil, trouble.Errorf("%w, that of %s; %s", err, name, hint)
	case r.wantsGit != "":
		return nil, trouble.Errorf("%w, that of %s; %s", err, name, r.wantsGit)
	}
	return nil, trouble.Errorf("%w, that of %s; check it with: git fsck", err, name)
}

func (r *repository) isPartial() bool { return holds(r.objects("pack"), "*.promisor") }

// readTree returns the entries of the tree that lies at a path.
func (r *repository) readTree(dir, id string) ([]entry, error) {
	data, err := r.read(dir, id)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for hashSize := len(id) / 2; len(data) > 0; {
		header, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(header), " ")
		mode, err := filemode.New(octal)
		if err != nil || len(rest) < hashSize {
			return nil, trouble.Errorf("the Git object of %s is no tree; check the clone with: git fsck", dir)
		}
		entries = append(entries, entry{name: name, mode: mode, id: hex.EncodeToString(rest[:hashSize])})
		data = rest[hashSize:]
	}
	return entries, nil
}

type commit struct {
	id, tree string
	parents  []string
	// time is the committer's, in seconds.
	time int64
}

func (r *repository) readCommit(id string) (commit, error) {
	data, err := r.read("commit "+id, id)
	headers, _, _ := strings.Cut(string(data), "\n\n")
	c := commit{id: id}
	for line := range strings.SplitSeq(headers, "\n") {
		key, value, _ := strings.Cut(line, " ")
		switch key {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, value)
		case "committer":
			date := strings.TrimSpace(value[strings.LastIndex(value, ">")+1:])
			seconds, _, _ := strings.Cut(date, " ")
			c.time, _ = strconv.ParseInt(seconds, 10, 64) // Git too takes a malformed date for 0.
		}
	}
	return c, err
}
