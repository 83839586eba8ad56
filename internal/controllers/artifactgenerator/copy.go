package artifactgenerator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	watcherv1 "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"flate/internal/files/artifact"
	"flate/internal/files/filetree"
)

const wildcards = "*?[]"

// A staging is an artifact while it is being put together.
type staging struct {
	filetree.Builder
	budget filetree.Budget
	// unpacked is shared by all artifacts of a generator, since what is unpacked stays in memory.
	unpacked *filetree.Budget
	// originals becomes [artifact.Artifact.Originals].
	originals map[string]string
}

// A copier carries out one operation.
type copier struct {
	*staging
	copyOperation
	origin *artifact.Artifact
	source *filetree.Tree
	// base is the fixed part of "from", below which exclude patterns also match.
	base string
}

func (s *staging) apply(op copyOperation, g *generation) error {
	alias, from, err := splitAlias(op.From)
	if err != nil {
		return err
	}
	to, ok := strings.CutPrefix(op.To, "@artifact/")
	if !ok {
		return errors.New("destination must start with '@artifact/'")
	}
	to = path.Clean(to)
	if !fs.ValidPath(to) {
		return errors.New("the destination path escapes from the artifact")
	}
	c := &copier{staging: s, copyOperation: op, origin: g.sources[alias]}
	c.source, err = g.tree(alias)
	if err != nil {
		return err
	}
	for _, pattern := range op.Exclude {
		if _, err := doublestar.Match(pattern, "."); err != nil {
			return fmt.Errorf("invalid exclude pattern '%s'", pattern)
		}
	}
	if strings.ContainsAny(from, wildcards) {
		return c.glob(from, to)
	}
	return c.single(path.Clean(from), to)
}

func (c *copier) extracts() bool { return c.Strategy == watcherv1.ExtractStrategy }

func (c *copier) single(from, to string) error {
	entry, err := c.source.At(from)
	switch {
	case errors.Is(err, fs.ErrInvalid):
		return fmt.Errorf("source '%s' escapes from its artifact", from)
	case errors.Is(err, fs.ErrNotExist) && c.Optional:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("source '%s' does not exist", from)
	case err != nil:
		return err
	case entry.IsDir() && c.extracts():
		return fmt.Errorf("extract strategy is not supported for directories, got '%s'", from)
	case entry.IsDir():
		c.base = from
		return c.directory(from, entry, path.Join(to, path.Base(from)))
	case c.excludes(from):
		return nil
	case c.extracts() && !isTarball(from):
		return fmt.Errorf("extract strategy requires tarball file (.tar.gz or .tgz), got '%s'", from)
	case c.extracts():
		return c.extract(from, entry, to)
	}
	if _, isDir := c.Lookup(to); isDir || strings.HasSuffix(c.To, "/") {
		to = path.Join(to, entry.Name())
	}
	return c.file(from, entry, to)
}

func (c *copier) glob(pattern, to string) error {
	// For copying, "**" matches one level, like "*" (ag-copy-rules).
	var matches []string
	var err error
	if c.extracts() {
		matches, err = doublestar.Glob(c.source, pattern)
	} else {
		matches, err = fs.Glob(c.source, pattern)
	}
	if err != nil {
		return fmt.Errorf("invalid glob pattern '%s': %w", pattern, err)
	}
	matched := len(matches)
	c.base = path.Dir(pattern[:strings.IndexAny(pattern, wildcards)])
	matches = slices.DeleteFunc(matches, func(name string) bool { return name == "." || c.excludes(name) })
	switch {
	case c.Optional:
	case matched == 0:
		return fmt.Errorf("no files match pattern '%s'", pattern)
	case len(matches) == 0:
		return fmt.Errorf("all files matching pattern '%s' were excluded", pattern)
	}
	for _, name := range matches {
		// Only DIR/** drops its directory. Any other match keeps its whole path.
		target := path.Join(to, name)
		if dir, ok := strings.CutSuffix(pattern, "/**"); ok {
			target = path.Join(to, strings.TrimPrefix(name, dir+"/"))
		}
		entry, err := c.source.At(name)
		switch {
		case err != nil, c.extracts() && !isTarball(name):
		case c.extracts():
			err = c.extract(name, entry, to)
		case entry.IsDir():
			err = c.directory(name, entry, target)
		default:
			err = c.file(name, entry, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) excludes(name string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) ||
			doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, c.base+"/")) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// directory copies all below a directory. Its files overwrite, even under Merge.
func (c *copier) directory(from string, dir *filetree.Tree, to string) error {
	entries, err := dir.Entries()
	if err := cmp.Or(err, c.budget.Spend(to, 0), c.Mkdir(to)); err != nil {
		return err
	}
	for _, entry := range entries {
		switch name := path.Join(from, entry.Name()); {
		case c.excludes(name):
		case entry.IsDir():
			err = c.directory(name, entry, path.Join(to, entry.Name()))
		default:
			err = c.put(name, entry, path.Join(to, entry.Name()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// put adds a file. from is its path in the source, or "" if it is no plain copy.
func (c *copier) put(from string, file *filetree.Tree, to string) error {
	delete(c.originals, to)
	if from != "" {
		c.originals[to] = c.origin.Original(from)
	}
	data, err := file.Bytes()
	return cmp.Or(err, c.budget.Spend(to, int64(len(data))), c.Add(to, file))
}

func (c *copier) file(from string, file *filetree.Tree, to string) error {
	existing, _ := c.Lookup(to)
	if existing == nil || c.Strategy != watcherv1.MergeStrategy {
		return c.put(from, file, to)
	}
	merged, err := mergeFiles(existing, file)
	if err != nil {
		return fmt.Errorf("failed to merge into '%s': %w", to, err)
	}
	return c.put("", filetree.Text("", merged).ExecutableIf(existing.IsExecutable), to)
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

func (c *copier) extract(name string, archive *filetree.Tree, to string) error {
	data, err := archive.Bytes()
	err = cmp.Or(err, c.Mkdir(to))
	if err == nil {
		err = c.Extract(data, to, c.unpacked)
	}
	if err != nil {
		return fmt.Errorf("failed to extract tarball '%s': %w", name, err)
	}
	return nil
}
