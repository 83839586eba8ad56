// Package ignore applies source-controller's ignore rules to a tree.
//
// The patterns are Flux's own, and so is their matcher, which is not Git's:
// every path is tested alone, so "!" can bring back a file below an ignored directory.
package ignore

import (
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"flate/internal/files/filetree"
	"flate/internal/trouble"
)

// FileName is the name of the files that hold patterns.
const FileName = sourceignore.IgnoreFile

var (
	always   = sync.OnceValue(func() []gitignore.Pattern { return sourceignore.VCSPatterns(nil) })
	defaults = sync.OnceValue(func() []gitignore.Pattern { return sourceignore.DefaultPatterns(nil) })
	// endings holds how the names end that those can match.
	endings = strings.Split(strings.NewReplacer("*", "", "/", "").Replace(strings.Join([]string{
		sourceignore.ExcludeVCS, sourceignore.ExcludeExt, sourceignore.ExcludeCI, sourceignore.ExcludeExtra,
	}, ",")), ",")
)

// mayBeBuiltIn reports whether Flux's own patterns need be tried on a name, which is slow.
func mayBeBuiltIn(name string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func parse(text string, domain []string) []gitignore.Pattern {
	return sourceignore.ReadPatterns(strings.NewReader(text), domain)
}

// lastMatch returns the verdict of the last pattern that has one.
func lastMatch(path []string, isDir bool, lists ...[]gitignore.Pattern) (ignored, matched bool) {
	for _, patterns := range slices.Backward(lists) {
		for _, pattern := range slices.Backward(patterns) {
			if result := pattern.Match(path, isDir); result != gitignore.NoMatch {
				return result == gitignore.Exclude, true
			}
		}
	}
	return false, false
}

// Keys returns the test for a bucket's keys, to which only the given patterns apply.
func Keys(patterns string) func(key string) bool {
	parsed := parse(patterns, nil)
	return func(key string) bool {
		ignored, _ := lastMatch(strings.Split(key, "/"), false, parsed)
		return ignored
	}
}

// Apply returns the artifact of a tree: what is left by its .sourceignore files
// and then spec, or by the default patterns if those hold none.
//
// It is as lazy as the tree. All directories are listed only if a path that the
// defaults would ignore is asked for, since a pattern anywhere turns them off.
func Apply(tree *filetree.Tree, spec string) *filetree.Tree {
	r := &rules{spec: parse(spec, nil), files: true}
	r.useDefaults = sync.OnceValue(func() bool { return len(r.spec) == 0 && !hasPatterns(tree) })
	return r.filter(tree, nil, func() []gitignore.Pattern { return nil })
}

// ApplyDefaults returns a tree without what the default patterns ignore. No .sourceignore counts.
func ApplyDefaults(tree *filetree.Tree) *filetree.Tree {
	r := &rules{useDefaults: func() bool { return true }}
	return r.filter(tree, nil, func() []gitignore.Pattern { return nil })
}

type rules struct {
	spec        []gitignore.Pattern
	files       bool
	useDefaults func() bool
}

func own(dir *filetree.Tree, domain []string) []gitignore.Pattern {
	data, _ := dir.ReadFile(FileName)
	if len(data) == 0 {
		return nil
	}
	return parse(string(data), domain)
}

func hasPatterns(dir *filetree.Tree) bool {
	// One that a partial clone lacks is hardly empty.
	data, err := dir.ReadFile(FileName)
	if trouble.Is(err) || len(data) > 0 && len(parse(string(data), nil)) > 0 {
		return true
	}
	entries, _ := dir.Entries()
	return slices.ContainsFunc(entries, func(entry *filetree.Tree) bool { return entry.IsDir() && hasPatterns(entry) })
}

func (r *rules) filter(dir *filetree.Tree, at []string, above func() []gitignore.Pattern) *filetree.Tree {
	inForce := sync.OnceValue(func() []gitignore.Pattern {
		if !r.files {
			return nil
		}
		return append(slices.Clip(above()), own(dir, at)...)
	})
	return dir.Map(func(entry *filetree.Tree) *filetree.Tree {
		path := append(slices.Clip(at), entry.Name())
		if !entry.IsDir() {
			return entry.Unless(func() bool { return r.ignores(path, false, inForce()) })
		}
		sub := r.filter(entry, path, inForce)
		return sub.Unless(func() bool { return r.ignores(path, true, inForce()) && sub.IsEmpty() })
	})
}

func (r *rules) ignores(path []string, isDir bool, fromFiles []gitignore.Pattern) bool {
	if !slices.ContainsFunc(path, mayBeBuiltIn) {
		ignored, _ := lastMatch(path, isDir, fromFiles, r.spec)
		return ignored
	}
	if ignored, matched := lastMatch(path, isDir, always(), fromFiles, r.spec); matched {
		return ignored
	}
	if len(fromFiles)+len(r.spec) > 0 {
		return false
	}
	ignored, _ := lastMatch(path, isDir, defaults())
	return ignored && r.useDefaults()
}

// ApplyToBucket returns the artifact of a bucket that holds a tree.
func ApplyToBucket(tree *filetree.Tree, prefix, spec string) *filetree.Tree {
	top, _ := tree.ReadFile(FileName)
	ignored := Keys(string(top) + "\n" + spec)
	return tree.Select(func(key string) bool { return strings.HasPrefix(key, prefix) && !ignored(key) })
}
