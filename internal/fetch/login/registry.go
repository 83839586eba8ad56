package login

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v4/pkg/helmpath"
)

// Registry returns the first login for a registry in the files of
// --registry-config, Helm, Docker and Podman, or in the helpers that they name.
func (u *User) Registry(ctx context.Context, repository name.Repository) (Login, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	type result struct {
		Login
		err error
	}
	done := make(chan result, 1)
	go func() { // Docker's library gives a helper all the time it takes.
		found, err := u.searchRegistryFiles(repository)
		done <- result{found, err}
	}()
	select {
	case r := <-done:
		return r.Login, r.err
	case <-ctx.Done():
		return Login{}, fmt.Errorf("a Docker credential helper gave no answer: %w", ctx.Err())
	}
}

func (u *User) searchRegistryFiles(repository name.Repository) (Login, error) {
	var failures []error
	for _, file := range []string{
		u.RegistryConfig,
		helmFile("HELM_REGISTRY_CONFIG", "registry/config.json"),
		cmp.Or(inVariable("DOCKER_CONFIG", "config.json"), inHome(".docker/config.json")),
		cmp.Or(os.Getenv("REGISTRY_AUTH_FILE"), inVariable("XDG_RUNTIME_DIR", "containers/auth.json")),
		inHome(".config/containers/auth.json"),
	} {
		found, err := registryLogin(readOwn(file), repository)
		if found != (Login{}) {
			return found, nil
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", file, err))
		}
	}
	return Login{}, cmp.Or(failures...)
}

// helmFile returns one of Helm's files. With no home its path would lead into the working directory, and is not used.
func helmFile(variable, name string) string {
	if path := helmpath.ConfigPath(name); filepath.IsAbs(path) {
		return cmp.Or(os.Getenv(variable), path)
	}
	return os.Getenv(variable)
}

func readOwn(file string) []byte {
	data, _ := os.ReadFile(file)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// dockerHub holds the keys under which a login for Docker Hub is stored, whichever of its names is asked for.
var dockerHub = []string{authn.DefaultAuthKey, "docker.io", "registry-1.docker.io", "registry.hub.docker.com"}

func registryLogin(data []byte, repository name.Repository) (Login, error) {
	file, err := config.LoadFromReader(bytes.NewReader(data))
	if err != nil {
		return Login{}, errors.New("not a valid Docker config") // The cause may quote a value.
	}
	keys := []string{repository.RegistryStr()}
	if keys[0] == name.DefaultRegistry || slices.Contains(dockerHub, keys[0]) {
		keys = dockerHub
	}
	for _, key := range keys {
		auth, err := file.GetAuthConfig(key)
		found := Login{auth.Username, auth.Password, auth.RegistryToken, auth.IdentityToken}
		if err != nil || found != (Login{}) {
			return found, err
		}
	}
	return Login{}, nil
}

// ChartRepository returns the login that "helm repo add" stored for a repository, or else that of .netrc.
func (u *User) ChartRepository(at *url.URL) (Login, error) {
	var list struct {
		Repositories []struct{ URL, Username, Password string }
	}
	file := helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	if yaml.Unmarshal(readOwn(file), &list) != nil {
		return Login{}, fmt.Errorf("%s: not a valid list of Helm repositories", file)
	}
	for _, known := range list.Repositories {
		stored, err := url.Parse(known.URL)
		if err == nil && known.Password != "" && isSite(at, known.URL) &&
			strings.TrimRight(stored.Path, "/") == strings.TrimRight(at.Path, "/") {
			return Login{Username: known.Username, Password: known.Password}, nil
		}
	}
	return netrc(at), nil
}
