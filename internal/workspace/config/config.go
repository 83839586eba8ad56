// Package config reads .flate.yaml, whose keys have the names of flags. Call [Load], then [File.Resolve].
//
// The file is part of a pull request. So it sets no key that is [Key.Forbidden],
// and names no path outside the repository.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"flate/internal/analysis/lint/reference"
	"flate/internal/controllers/inputprovider"
	"flate/internal/controllers/operator"
	"flate/internal/manifest"
)

// Name is that of the file at the root of a repository.
const Name = ".flate.yaml"

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// A File is a parsed .flate.yaml. The zero File, with a Root, sets nothing.
type File struct {
	Section

	// Path names the file in messages.
	Path string
	// Root is the directory of the repository, which paths in the file start from.
	Root string
	// IsRoot says that Root is where Flux's paths start, although it lies inside a larger repository.
	IsRoot bool
	// Commands holds the values that are for one command alone.
	Commands []Command
	Clusters []Cluster
}

// A Section holds what is said about every cluster, or about one.
type Section struct {
	Values []Value
	// StandIns are objects from outside Git. An empty value in one is unknown.
	StandIns  []*manifest.Object
	Operators []operator.Rule
	// References add to the table of the fields that name other objects.
	References []reference.Row
	// Inputs stand in for those of input providers, by "NAMESPACE/NAME" or "NAME".
	Inputs map[string][]inputprovider.Input
}

// A Value is a key that names a flag.
type Value struct {
	// Flag is the key in the spelling of the command line, and Key as it was typed.
	Flag, Key string
	Items     []string
	Line      int
	// nested is set if the value holds a map or a list of lists, which no flag takes.
	nested bool
}

// A Command is an entry of "commands".
type Command struct {
	Name   string
	Values []Value
	Line   int
}

// A Cluster is an entry of "clusters".
type Cluster struct {
	Section

	// Name is that of a cluster, or the end of its directory.
	Name string
	// Dir, if set, declares an entry point of that name.
	Dir  string
	Line int
}

// Names reports whether the entry is for the cluster of that name and directory.
func (c Cluster) Names(name, dir string) bool {
	return c.Name == name || c.Dir == "" &&
		strings.HasSuffix("/"+dir, "/"+strings.Trim(strings.TrimPrefix(c.Name, "./"), "/"))
}

// KeyOf returns the key of "clusters" that is for a cluster, or else its directory.
func (f *File) KeyOf(name, dir string) string {
	if i := slices.IndexFunc(f.Clusters, func(c Cluster) bool { return c.Names(name, dir) }); i >= 0 {
		return f.Clusters[i].Name
	}
	return dir
}

// Has reports whether the top of the file gives a flag exactly that value.
func (f *File) Has(flag, value string) bool {
	return slices.ContainsFunc(f.Values, func(v Value) bool {
		return v.Flag == flag && slices.Equal(v.Items, []string{value})
	})
}

// NestedRoot returns the nearest directory from dir upwards, and below top, whose
// file says "root: true", or else top. dir is a slash path from top.
func NestedRoot(top, dir string) (string, error) {
	for ; dir != "."; dir = path.Dir(dir) {
		root := filepath.Join(top, dir)
		if _, err := os.Lstat(filepath.Join(root, Name)); err != nil {
			continue
		}
		f, err := Load(root, "")
		if err != nil {
			return "", fmt.Errorf("%s/%w", dir, err)
		}
		if !f.IsRoot {
			return "", fmt.Errorf("%s/%s is not at the root of the repository\n  hint: move it there, or if Flux's paths start in %[1]s, add \"root: true\"", dir, Name)
		}
		return root, nil
	}
	return top, nil
}

// Load reads the named file, or with an empty name the one in root, if there is one.
func Load(root, file string) (*File, error) {
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--config: %w", err)
		}
		return Parse(root, file, data)
	}
	if _, err := os.Lstat(filepath.Join(root, Name)); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Lstat(filepath.Join(root, ".flate.yml")); err == nil {
			return nil, fmt.Errorf(".flate.yml is not read: rename it to %s", Name)
		}
		return &File{Root: root}, nil
	}
	file, err := confine(root, Name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return Parse(root, Name, data)
}

// confine returns a path of the repository as one of this machine. It may not
// lead out of root or into .git, which holds CI's credentials, even by a link.
func confine(root, name string) (string, error) {
	inside := func(local string) bool {
		return filepath.IsLocal(local) && !slices.ContainsFunc(strings.Split(filepath.ToSlash(local), "/"),
			func(part string) bool { return strings.EqualFold(part, ".git") })
	}
	outside := fmt.Errorf("%s is not a path inside the repository", name)
	name = filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	if !inside(name) {
		return "", outside
	}
	// A path that does not exist yet is judged by the part of it that does.
	for part := name; ; part = filepath.Dir(part) {
		if _, err := os.Lstat(filepath.Join(root, part)); err != nil && part != "." {
			continue
		}
		target, err := filepath.EvalSymlinks(filepath.Join(root, part))
		if err == nil {
			target, err = filepath.Rel(root, target)
		}
		if err != nil || !inside(target) {
			return "", outside
		}
		return filepath.Join(root, name), nil
	}
}

func (f *File) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.Path, line, fmt.Errorf(format, args...))
}
