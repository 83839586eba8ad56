package fetch

import (
	"cmp"
	"context"
	"net/url"

	"github.com/google/go-containerregistry/pkg/name"

	"flate/internal/fetch/login"
)

// A User holds the logins of the person who runs flate. Each method returns
// only what was stored for that host, and the zero value if there is none.
type User interface {
	Git(ctx context.Context, at *url.URL) (login.Login, error)
	Registry(ctx context.Context, repository name.Repository) (login.Login, error)
	ChartRepository(at *url.URL) (login.Login, error)
	Forge(ctx context.Context, at *url.URL) (login.Login, error)
	Bucket(at *url.URL) (login.Login, error)
	SSH(host, port, user string) (*login.SSH, error)
}

func (c *Client) userLogin(ctx context.Context, kind Kind, address string) (*Credentials, error) {
	at, err := url.Parse(address)
	if err != nil {
		return nil, ErrInvalidURL
	}
	var found login.Login
	user := c.options.User
	switch {
	case at.Scheme == "ssh":
		return &Credentials{}, nil // Keys and the agent are read when the connection is made.
	case at.Scheme == "oci":
		var repository name.Repository
		repository, err = ParseRepository(address)
		if err == nil {
			found, err = user.Registry(ctx, repository)
		}
	case kind == KindChart:
		found, err = user.ChartRepository(at)
	case kind == KindForge:
		found, err = user.Forge(ctx, at)
	case kind == KindBucket:
		found, err = user.Bucket(at)
	case kind != KindFile:
		found, err = user.Git(ctx, at)
	}
	err = cmp.Or(err, ctx.Err())
	if err != nil || found == (login.Login{}) {
		return nil, err
	}
	return &Credentials{
		Username: found.Username, Password: found.Password, BearerToken: found.Token, RefreshToken: found.RefreshToken,
	}, nil
}
