package checkout

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// guessRoot finds the root of a repository that has no .git, such as an
// unpacked archive. It is the directory, from dir upwards, below which most of
// the paths that dir's Kustomizations name exist. Without that evidence it is
// the working directory if that holds dir, then the parent of "clusters", then dir.
func guessRoot(dir string) string {
	paths := namedPaths(dir)
	best, bestCount, conventional := "", 0, ""
	for root := dir; root != filepath.Dir(root); root = filepath.Dir(root) {
		count := 0
		for _, path := range paths {
			if info, err := os.Stat(filepath.Join(root, path)); err == nil && info.IsDir() {
				count++
			}
		}
		if count > bestCount || count > 0 && count == bestCount && root == conventional {
			best, bestCount = root, count
		}
		if filepath.Base(root) == "clusters" && conventional == "" {
			conventional = filepath.Dir(root)
		}
	}
	if best != "" {
		return best
	}
	if cwd, err := realPath("."); err == nil && cwd != filepath.Dir(cwd) && (cwd != dir || conventional == "") {
		if rel, err := filepath.Rel(cwd, dir); err == nil && filepath.IsLocal(rel) {
			return cwd
		}
	}
	if conventional != "" {
		return conventional
	}
	return dir
}

// namedPaths returns the values of "path" in the first files below dir that hold a Flux Kustomization.
func namedPaths(dir string) []string {
	const enough, largest = 500, 256 << 10
	field := regexp.MustCompile(`(?m)(?:^|[\s{,])path:\s*["']?([^\s"',}#]+)`)
	var paths []string
	seen := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if seen++; entry == nil || seen > enough {
			return fs.SkipAll
		}
		if info, _ := entry.Info(); info == nil || !info.Mode().IsRegular() || info.Size() > largest || !strings.HasSuffix(name, "ml") {
			return nil
		}
		data, _ := os.ReadFile(filepath.Join(dir, name))
		if text := string(data); strings.Contains(text, "kustomize.toolkit.fluxcd.io/") {
			for _, match := range field.FindAllStringSubmatch(text, -1) {
				if path := filepath.Clean(strings.TrimLeft(match[1], "/")); path != "." && filepath.IsLocal(path) {
					paths = append(paths, path)
				}
			}
		}
		return nil
	})
	return paths
}
