package login

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"flate/internal/fetch/transport"
)

// isSite reports whether a URL is at the origin of a site, which is a URL or an HTTPS host.
func isSite(at *url.URL, site string) bool {
	if !strings.Contains(site, "://") {
		site = "https://" + site
	}
	parsed, err := url.Parse(site)
	return err == nil && parsed.Host != "" && transport.SameOrigin(at, parsed)
}

// siteToken reads the variables of the gh and glab programs and of GitHub Actions, each for the one host that it
// belongs to.
func siteToken(at *url.URL) Login {
	env := os.Getenv
	for _, known := range []struct{ site, user, token string }{
		{cmp.Or(env("GITHUB_SERVER_URL"), "github.com"), "x-access-token", cmp.Or(env("GH_TOKEN"), env("GITHUB_TOKEN"))},
		{env("GH_HOST"), "x-access-token", cmp.Or(env("GH_ENTERPRISE_TOKEN"), env("GITHUB_ENTERPRISE_TOKEN"))},
		{cmp.Or(env("GITLAB_HOST"), env("CI_SERVER_URL"), "gitlab.com"), "oauth2", env("GITLAB_TOKEN")},
	} {
		if known.token != "" && isSite(at, known.site) {
			return Login{Username: known.user, Password: known.token}
		}
	}
	return Login{}
}

// jobToken returns the token of a GitLab job, which can clone but not list merge requests.
func jobToken(at *url.URL) Login {
	if token := os.Getenv("CI_JOB_TOKEN"); token != "" && isSite(at, os.Getenv("CI_SERVER_URL")) {
		return Login{Username: "gitlab-ci-token", Password: token}
	}
	return Login{}
}

// netrc returns the entry of .netrc for an HTTPS host. The "default" entry is for no host in particular, and is not used.
func netrc(at *url.URL) (found Login) {
	data, _ := os.ReadFile(cmp.Or(os.Getenv("NETRC"), inHome(".netrc")))
	fields, within := strings.Fields(string(data)), false
	for i := 0; i+1 < len(fields) && at.Scheme == "https"; i++ {
		key, value := fields[i], fields[i+1]
		switch {
		case within && (key == "machine" || key == "default" || key == "macdef"):
			return found
		case key == "machine":
			within = strings.EqualFold(value, at.Hostname())
		case within && key == "login":
			found.Username = value
		case within && key == "password":
			found.Password = value
		case key != "login" && key != "password" && key != "account":
			continue
		}
		i++
	}
	return found
}

// Bucket returns the keys of the AWS variables or credentials file. They are for
// the endpoint that AWS_ENDPOINT_URL names, or without it for Amazon's own.
func (u *User) Bucket(at *url.URL) (Login, error) {
	ours := at.Scheme == "https" && s3utils.IsAmazonEndpoint(*at)
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		ours = isSite(at, endpoint)
	}
	if !ours {
		return Login{}, nil
	}
	places := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	keys, err := credentials.NewChainCredentials(places).GetWithContext(nil)
	return Login{Username: keys.AccessKeyID, Password: keys.SecretAccessKey, Token: keys.SessionToken}, err
}
