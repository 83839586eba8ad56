package checkout

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// guessRoot finds the root of a repository that has no .git, such as an
// unpacked archive. It is the candidate below which most of the paths that dir's
// Kustomizations name exist. Without that evidence it is the working directory
// if that holds dir, then the parent of "clusters", then dir.
func guessRoot(dir string) string {
	cwd, _ := realPath(".")
	paths, candidates := namedPaths(dir), rootCandidates(dir, cwd)
	best, bestCount, conventional := "", 0, ""
	for i, root := range candidates {
		count := 0
		for _, path := range paths {
			if info, err := os.Stat(filepath.Join(root, path)); err == nil && info.IsDir() {
				count++
			}
		}
		if i > 0 && filepath.Base(candidates[i-1]) == "clusters" && conventional == "" {
			conventional = root
		}
		// A cluster's directory often has an "apps" of its own.
		likelier := root == conventional || root == cwd && conventional == ""
		if count > bestCount || count > 0 && count == bestCount && likelier {
			best, bestCount = root, count
		}
	}
	if best == "" && slices.Contains(candidates, cwd) && (cwd != dir || conventional == "") {
		return cwd
	}
	return cmp.Or(best, conventional, dir)
}

// workspaceVariables name the directory into which GitHub, GitLab, Azure, Bitbucket and Jenkins put the repository.
var workspaceVariables = []string{
	"GITHUB_WORKSPACE", "CI_PROJECT_DIR", "BUILD_SOURCESDIRECTORY", "BITBUCKET_CLONE_DIR", "WORKSPACE",
}

var clusterDirectory = regexp.MustCompile(`/(clusters?|kubernetes|k8s|flux)(/[^/]+){0,2}$`)

// rootCandidates returns dir and the directories above it that may be the root.
// A manifest can name any path, and must not make its neighbours readable. So they
// end below the home directory, at a CI job's workspace, and at the working
// directory, unless that is named like one inside a repository.
func rootCandidates(dir, cwd string) []string {
	var ceilings []string
	if !clusterDirectory.MatchString(filepath.ToSlash(cwd)) {
		ceilings = append(ceilings, cwd)
	}
	for _, variable := range workspaceVariables {
		if workspace, err := filepath.EvalSymlinks(os.Getenv(variable)); err == nil {
			ceilings = append(ceilings, workspace)
		}
	}
	home, _ := filepath.EvalSymlinks(inHome("."))
	candidates := []string{dir}
	for !slices.Contains(ceilings, dir) && dir != home {
		dir = filepath.Dir(dir)
		if dir == filepath.Dir(dir) || dir == home && !slices.Contains(ceilings, dir) {
			break
		}
		candidates = append(candidates, dir)
	}
	return candidates
}

// namedPaths returns the values of "path" in the first files below dir that hold a Flux Kustomization.
func namedPaths(dir string) []string {
	const enough, largest = 500, 256 << 10
	field := regexp.MustCompile(`(?m)(?:^|[\s{,])path:\s*["']?([^\s"',}#]+)`)
	var paths []string
	seen := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		seen++
		if entry == nil || seen > enough {
			return fs.SkipAll
		}
		info, _ := entry.Info()
		if info == nil || !info.Mode().IsRegular() || info.Size() > largest || !strings.HasSuffix(name, "ml") {
			return nil
		}
		data, _ := os.ReadFile(filepath.Join(dir, name))
		if text := string(data); strings.Contains(text, "kustomize.toolkit.fluxcd.io/") {
			for _, match := range field.FindAllStringSubmatch(text, -1) {
				path := filepath.Clean(strings.TrimLeft(match[1], "/"))
				if path != "." && filepath.IsLocal(path) {
					paths = append(paths, path)
				}
			}
		}
		return nil
	})
	return paths
}
