package inputprovider

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"flate/internal/fetch"
)

const (
	gitLabEnvironments = "GitLabEnvironment"
	codeCommitRequests = "AWSCodeCommitPullRequest"
	// pageSize is the most that GitHub and GitLab give. Gitea's own maximum is lower, and it says so by Link.
	pageSize = 100
)

// A repository is where a Git host's API keeps one repository, and how to talk to it.
type repository struct {
	api string
	// requests is the path and query below api of the open requests.
	requests string
	forge    fetch.Forge
}

func header(name, prefix string) func(string) http.Header {
	return func(token string) http.Header { return http.Header{name: {prefix + token}} }
}

func parseRepository(kind, address string) (repository, error) {
	at, err := url.Parse(address)
	if err != nil || at.Host == "" {
		return repository{}, errors.New("spec.url is not a URL")
	}
	origin, path := at.Scheme+"://"+at.Host, strings.Trim(at.EscapedPath(), "/")
	parts := strings.Split(path, "/")
	switch {
	case strings.HasPrefix(kind, "AWSCodeCommit"):
		return repository{}, nil
	case strings.HasPrefix(kind, "AzureDevOps"):
		if len(parts) != 4 || parts[2] != "_git" {
			return repository{}, errors.New("the URL must be https://dev.azure.com/ORG/PROJECT/_git/REPO")
		}
		return repository{
			fmt.Sprintf("%s/%s/%s/_apis/git/repositories/%s", origin, parts[0], parts[1], parts[3]),
			fmt.Sprintf("/pullRequests?api-version=7.1&searchCriteria.status=active&$top=%d", pageSize),
			fetch.Forge{Next: nextBySkip, Login: func(token string) http.Header {
				return header("Authorization", "Basic ")(base64.StdEncoding.EncodeToString([]byte(":" + token)))
			}},
		}, nil
	case strings.HasSuffix(path, ".git"):
		return repository{}, errors.New("the URL must not end in .git: " +
			"Flux Operator takes that for part of the repository's name")
	case strings.HasPrefix(kind, "GitLab"):
		return repository{
			origin + "/api/v4/projects/" + url.PathEscape(strings.Trim(at.Path, "/")),
			fmt.Sprintf("/merge_requests?state=opened&per_page=%d", pageSize),
			fetch.Forge{Login: header("Private-Token", ""), Next: nextByHeader},
		}, nil
	case len(parts) != 2:
		return repository{}, errors.New("the URL's path must be OWNER/REPO")
	case strings.HasPrefix(kind, "Gitea"):
		return repository{origin + "/api/v1/repos/" + path, "/pulls?state=open&limit=50",
			fetch.Forge{Login: header("Authorization", "token ")}}, nil
	}
	api := origin + "/api/v3"
	if strings.EqualFold(at.Host, "github.com") {
		api = "https://api.github.com"
	}
	return repository{api + "/repos/" + path, fmt.Sprintf("/pulls?state=open&per_page=%d", pageSize),
		fetch.Forge{Login: header("Authorization", "Bearer ")}}, nil
}

func withQuery(address, key string, change func(old string) string) string {
	at, err := url.Parse(address)
	if err != nil {
		return ""
	}
	query := at.Query()
	query.Set(key, change(query.Get(key)))
	at.RawQuery = query.Encode()
	return at.String()
}

// nextByHeader follows GitLab's X-Next-Page.
func nextByHeader(address string, header http.Header, _ []byte) string {
	if header.Get("X-Next-Page") == "" {
		return ""
	}
	return withQuery(address, "page", func(string) string { return header.Get("X-Next-Page") })
}

// nextBySkip pages Azure DevOps, which says nothing of a next page: a full one may have another behind it.
func nextBySkip(address string, _ http.Header, body []byte) string {
	var page struct{ Value []json.RawMessage }
	if json.Unmarshal(body, &page) != nil || len(page.Value) < pageSize {
		return ""
	}
	return withQuery(address, "$skip", func(old string) string {
		skipped, _ := strconv.Atoi(old)
		return strconv.Itoa(skipped + len(page.Value))
	})
}

// list returns the items of all pages of a listing.
func list[T any](
	ctx context.Context, client *fetch.Client, at repository, path string, creds fetch.Credentials,
) ([]T, error) {
	pages, err := client.Pages(ctx, at.api+path, at.forge, creds)
	var all []T
	for _, page := range pages {
		var wrapped struct{ Value json.RawMessage } // as Azure DevOps has it
		if json.Unmarshal(page, &wrapped) == nil && wrapped.Value != nil {
			page = wrapped.Value
		}
		var items []T
		if err := json.Unmarshal(page, &items); err != nil {
			return nil, fmt.Errorf("the reply is not the expected list: %w", err)
		}
		all = append(all, items...)
	}
	return all, err
}

// A request is a pull or merge request. Each host fills in its own fields.
type request struct {
	Title  string
	Labels []label

	// GitHub and Gitea
	Number int64
	Head   struct{ SHA, Ref string }
	User   struct{ Login string }

	// GitLab
	IID          int64
	SHA          string
	SourceBranch string `json:"source_branch"`
	Author       struct{ Username string }

	// Azure DevOps
	PullRequestID         int64
	LastMergeSourceCommit struct{ CommitID string }
	SourceRefName         string
	CreatedBy             struct{ DisplayName string }
}

// A label is a name, or an object that has one.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	var object struct{ Name string }
	if json.Unmarshal(data, &object) == nil {
		*l = label(object.Name)
		return nil
	}
	return json.Unmarshal(data, (*string)(l))
}

func (r *request) branch() string {
	return cmp.Or(r.Head.Ref, r.SourceBranch, strings.TrimPrefix(r.SourceRefName, "refs/heads/"))
}

func (r *request) labels() []string {
	names := make([]string, len(r.Labels))
	for i, name := range r.Labels {
		names[i] = string(name)
	}
	return names
}

func (p *provider) requests(ctx context.Context, at repository, creds fetch.Credentials) ([]Input, error) {
	isGitLab := strings.HasPrefix(p.Type, "GitLab")
	path := at.requests
	if isGitLab && len(p.Filter.Labels) > 0 {
		path += "&labels=" + url.QueryEscape(strings.Join(p.Filter.Labels, ","))
	}
	all, err := list[request](ctx, p.Client, at, path, creds)
	seen := map[int64]bool{} // A request that opens during the listing shifts the pages.
	all = slices.DeleteFunc(all, func(r request) bool {
		number := r.Number + r.IID + r.PullRequestID
		repeated := seen[number]
		seen[number] = true
		return repeated || !p.Filter.accepts(r.branch()) ||
			slices.ContainsFunc(p.Filter.Labels, func(wanted string) bool {
				return !slices.Contains(r.Labels, label(wanted))
			})
	})
	var inputs []Input
	for _, r := range limited(all, p.Filter.Limit) {
		if skips(p.Skip.Labels, r.labels()) {
			continue
		}
		input := Input{
			"id":  strconv.FormatInt(r.Number+r.IID+r.PullRequestID, 10),
			"sha": cmp.Or(r.Head.SHA, r.SHA, r.LastMergeSourceCommit.CommitID),
		}
		set(input, "branch", r.branch())
		set(input, "title", r.Title)
		set(input, "author", cmp.Or(r.User.Login, r.Author.Username, r.CreatedBy.DisplayName))
		if isGitLab {
			set(input, "slug", slug(r.branch()))
		}
		for _, name := range r.labels() {
			names, _ := input["labels"].([]any)
			input["labels"] = append(names, name)
		}
		inputs = append(inputs, input)
	}
	return inputs, err
}

type environment struct {
	ID                int64
	Name, Slug, State string
}

type deployment struct {
	Status     string
	User       struct{ Username string }
	Deployable struct {
		Ref    string
		Commit struct{ ID string }
	}
}

func (p *provider) environments(ctx context.Context, at repository, creds fetch.Credentials) ([]Input, error) {
	all, err := list[environment](ctx, p.Client, at, fmt.Sprintf("/environments?per_page=%d", pageSize), creds)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	at.forge.MaxPages = 1 // The deployment that counts is among the latest.
	for _, env := range all {
		if !p.Filter.accepts(env.Name) || len(inputs) == p.Filter.Limit || skips(p.Skip.Labels, nil) {
			continue
		}
		path := fmt.Sprintf("/deployments?environment=%s&order_by=created_at&sort=desc&per_page=%d",
			url.QueryEscape(env.Name), pageSize)
		deployments, err := list[deployment](ctx, p.Client, at, path, creds)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(deployments, func(d deployment) bool {
			return d.Status == "running" || d.Status == "success" && env.State == "available"
		})
		if i < 0 {
			continue
		}
		input := Input{"id": strconv.FormatInt(env.ID, 10), "sha": deployments[i].Deployable.Commit.ID}
		set(input, "title", env.Name)
		set(input, "slug", env.Slug)
		set(input, "branch", deployments[i].Deployable.Ref)
		set(input, "author", deployments[i].User.Username)
		inputs = append(inputs, input)
	}
	return inputs, nil
}
