package fetch

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/config"

	"flate/internal/files/filetree"
)

// Flux's library follows submodules ten deep. The count bounds repositories that include each other many times.
const (
	maxSubmoduleDepth = 10
	maxSubmodules     = 1000
)

// submodules returns tree with each submodule that its .gitmodules lists filled
// in from the network. commits gives the submodules' commits by path.
func (c *Client) submodules(ctx context.Context, address string, tree *filetree.Tree, commits map[string]string, creds Credentials, depth int, count *int) (*filetree.Tree, error) {
	data, _ := tree.ReadFile(".gitmodules")
	modules := config.NewModules()
	if err := modules.Unmarshal(data); err != nil {
		return nil, fmt.Errorf(".gitmodules: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(modules.Submodules)) {
		module := modules.Submodules[name]
		dir := path.Clean(module.Path)
		if commits[dir] == "" || depth == maxSubmoduleDepth {
			continue
		}
		*count++
		if *count > maxSubmodules {
			return nil, fmt.Errorf("%w: there are more submodules than the limit of %d", ErrLimit, maxSubmodules)
		}
		at, login := submoduleURL(address, module.URL), creds
		if !sameOrigin(expandSCP(address), expandSCP(at)) {
			login = creds.withoutLogin()
		}
		commit, err := c.commit(ctx, at, GitRef{Short: commits[dir]}, login)
		if err == nil {
			err = c.fillSubmodules(ctx, at, commit, login, depth+1, count)
		}
		if err != nil {
			return nil, fmt.Errorf("submodule %q: %w", dir, err)
		}
		tree = tree.With(dir, commit.Tree)
	}
	return tree, nil
}

func (c *Client) fillSubmodules(ctx context.Context, address string, commit *Commit, creds Credentials, depth int, count *int) error {
	tree, commits, err := openSnapshot(commit.snapshot)
	if err == nil {
		commit.Tree, err = c.submodules(ctx, address, tree, commits, creds, depth, count)
	}
	return err
}

// submoduleURL resolves a URL that starts with "./" or "../" against the parent's.
func submoduleURL(parent, address string) string {
	base, err := url.Parse(expandSCP(parent))
	if err != nil || !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	return base.JoinPath(address).String()
}
