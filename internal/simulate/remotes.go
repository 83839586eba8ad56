package simulate

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"

	"flate/internal/fetch"
	"flate/internal/fetch/transport"
	"flate/internal/render/helm"
	"flate/internal/render/kustomize"
)

// remotes fetches what is named by URL inside a source: kustomize's remote
// entries, and the documents that a values schema refers to.
type remotes struct{ client atomic.Pointer[fetch.Client] }

func (r *remotes) File(ctx context.Context, url string) ([]byte, error) {
	data, err := r.client.Load().File(ctx, url, fetch.AsUser())
	if err != nil && !errors.Is(err, fetch.ErrUnreachable) && !errors.Is(err, fetch.ErrLimit) {
		err = transport.Errorf(kustomize.ErrNoFile, "%w", err)
	}
	return data, err
}

func (r *remotes) Tree(ctx context.Context, url, ref string, submodules bool) (fs.FS, string, error) {
	commit, err := r.client.Load().Git(ctx, url, fetch.GitRef{Short: ref, Submodules: submodules}, fetch.AsUser())
	if err != nil {
		return nil, "", err
	}
	return commit.Tree.FollowLinks(), commit.Digest, nil
}

func (r *remotes) schema(ctx context.Context, url string) ([]byte, error) {
	data, err := r.client.Load().File(ctx, url, fetch.Credentials{})
	if errors.Is(err, fetch.ErrUnreachable) {
		err = transport.Errorf(helm.ErrUnreachable, "%w", err)
	}
	return data, err
}
