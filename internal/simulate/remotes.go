package simulate

import (
	"context"
	"errors"
	"io/fs"

	"flate/internal/helm"
	"flate/internal/kustomize"
	"flate/internal/source"
	"flate/internal/source/transport"
)

// remotes fetches what is named by URL inside a source: kustomize's remote
// entries, and the documents that a values schema refers to.
type remotes struct{ client *source.Client }

func (r remotes) File(ctx context.Context, url string) ([]byte, error) {
	data, err := r.client.File(ctx, url, source.AsUser())
	if err != nil && !errors.Is(err, source.ErrUnreachable) && !errors.Is(err, source.ErrLimit) {
		err = transport.Errorf(kustomize.ErrNoFile, "%w", err)
	}
	return data, err
}

func (r remotes) Tree(ctx context.Context, url, ref string, submodules bool) (fs.FS, string, error) {
	commit, err := r.client.Git(ctx, url, source.GitRef{Short: ref, Submodules: submodules}, source.AsUser())
	if err != nil {
		return nil, "", err
	}
	return commit.Tree.FollowLinks(), commit.Digest, nil
}

func (r remotes) schema(ctx context.Context, url string) ([]byte, error) {
	data, err := r.client.File(ctx, url, source.Credentials{})
	if errors.Is(err, source.ErrUnreachable) {
		err = transport.Errorf(helm.ErrUnreachable, "%w", err)
	}
	return data, err
}
