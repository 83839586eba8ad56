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
)

// Flux's library follows submodules ten deep. The count bounds repositories that include each other many times.
const (
	maxSubmoduleDepth = 10
	maxSubmodules     = 1000
)

// A submoduleWalk fills in the submodules of one commit from the network, at any depth.
type submoduleWalk struct {
	client *Client
	count  int
}

// fill gives a commit's tree each submodule that its .gitmodules lists.
func (w *submoduleWalk) fill(ctx context.Context, address string, commit *Commit, creds Credentials, depth int) error {
	tree, commits, err := openSnapshot(commit.snapshot)
	if err != nil {
		return err
	}
	data, _ := tree.ReadFile(".gitmodules")
	modules := config.NewModules()
	if err := modules.Unmarshal(data); err != nil {
		return fmt.Errorf(".gitmodules: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(modules.Submodules)) {
		module := modules.Submodules[name]
		dir := path.Clean(module.Path)
		if commits[dir] == "" || depth == maxSubmoduleDepth {
			continue
		}
		w.count++
		if w.count > maxSubmodules {
			return fmt.Errorf("%w: there are more submodules than the limit of %d", ErrLimit, maxSubmodules)
		}
		at, login := submoduleURL(address, module.URL), creds
		if !sameOrigin(expandSCP(address), expandSCP(at)) {
			login = creds.withoutLogin()
		}
		sub, err := w.client.commit(ctx, at, GitRef{Short: commits[dir]}, login)
		if err == nil {
			err = w.fill(ctx, at, sub, login, depth+1)
		}
		if err != nil {
			return fmt.Errorf("submodule %q: %w", dir, err)
		}
		tree = tree.With(dir, sub.Tree)
	}
	commit.Tree = tree
	return nil
}

// submoduleURL resolves a URL that starts with "./" or "../" against the parent's.
func submoduleURL(parent, address string) string {
	base, err := url.Parse(expandSCP(parent))
	if err != nil || !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	return base.JoinPath(address).String()
}
