package checkout

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
)

// Names returns the paths of files in the repository. A relative one starts
// at the working directory or, as Git prints it, at the root of the repository.
func (c *Checkout) Names(files []string) ([]string, error) {
	root, err := Resolve(c.Root)
	if err != nil {
		return nil, err
	}
	exists := func(name string) bool {
		_, err := fs.Stat(c.Tree(), name)
		return err == nil
	}
	var names []string
	for _, file := range files {
		// The file need not exist, and may be a link that Git tracks.
		dir, err := Resolve(filepath.Dir(file))
		if err != nil {
			return nil, err
		}
		name, err := filepath.Rel(root, filepath.Join(dir, filepath.Base(file)))
		inside, fromRoot := err == nil && filepath.IsLocal(name), path.Clean(filepath.ToSlash(file))
		name = filepath.ToSlash(name)
		switch {
		case inside && (exists(name) || exists(path.Dir(name)) && !exists(fromRoot) || !filepath.IsLocal(file)):
		case filepath.IsLocal(file):
			name = fromRoot
		default:
			return nil, fmt.Errorf("%s is outside the repository %s", file, c.Root)
		}
		names = append(names, name)
	}
	return names, nil
}
