package comment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// ErrNoRequest means that the job does not run for a pull or merge request.
var ErrNoRequest = errors.New("this job is not that of a pull or merge request")

// Find returns the thread of the CI job whose variables getenv gives. It fails
// with [ErrNoRequest], or with [ErrReadOnly] if the job has no token.
func Find(getenv func(string) string) (*Thread, error) {
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		return onGitHub(getenv)
	case getenv("GITLAB_CI") == "true":
		return onGitLab(getenv)
	}
	return nil, errors.New("this is no job of GitHub Actions or GitLab CI\n  hint: flate diff -o markdown prints the comment, for posting in another way")
}

func onGitHub(getenv func(string) string) (*Thread, error) {
	var event struct {
		PullRequest struct {
			Number int `json:"number"`
		} `json:"pull_request"`
	}
	data, err := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	token := cmp.Or(getenv("GITHUB_TOKEN"), getenv("GH_TOKEN"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("GITHUB_EVENT_PATH: %w", err)
	case event.PullRequest.Number == 0:
		return nil, ErrNoRequest
	case token == "":
		return nil, fmt.Errorf("%w: GITHUB_TOKEN is not set", ErrReadOnly)
	}
	api := strings.TrimSuffix(cmp.Or(getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
	issues := api + "/repos/" + getenv("GITHUB_REPOSITORY") + "/issues/"
	return &Thread{
		comments: fmt.Sprint(issues, event.PullRequest.Number, "/comments"), one: issues + "comments/", user: api + "/user",
		updateMethod: http.MethodPatch, longest: 65_536, token: token,
	}, nil
}

func onGitLab(getenv func(string) string) (*Thread, error) {
	request, token := getenv("CI_MERGE_REQUEST_IID"), getenv("GITLAB_TOKEN")
	switch {
	case request == "":
		return nil, ErrNoRequest
	case token == "": // the job's own token cannot write notes
		return nil, fmt.Errorf("%w: GITLAB_TOKEN is not set", ErrReadOnly)
	}
	api := strings.TrimSuffix(getenv("CI_API_V4_URL"), "/")
	notes := api + "/projects/" + url.PathEscape(getenv("CI_MERGE_REQUEST_PROJECT_ID")) + "/merge_requests/" +
		url.PathEscape(request) + "/notes"
	return &Thread{
		comments: notes, one: notes + "/", user: api + "/user", updateMethod: http.MethodPut,
		longest: 1_000_000, token: token,
	}, nil
}

// Summarize adds text to the summary of a GitHub job, and reports whether the job has one.
func Summarize(getenv func(string) string, text string) (bool, error) {
	path := getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return false, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return true, err
	}
	_, err = file.WriteString(cmp.Or(text, noChange))
	return true, errors.Join(err, file.Close())
}
