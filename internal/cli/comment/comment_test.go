package comment_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"flate/internal/cli/comment"
	"flate/internal/fetch/transport"
)

type note struct {
	id, author int
	body       string
}

// The accounts. A workflow's token is the bot's.
const (
	stranger = iota + 1
	person
	bot
)

// A forge serves the comments of request 7 as GitHub's and GitLab's REST APIs document them.
type forge struct {
	*httptest.Server
	gitLab bool

	mu       sync.Mutex
	notes    []note
	readOnly bool
	// exhausted has it answer as GitHub does when a token's quota is used up.
	exhausted bool
	// busy is the number of requests to turn away with Retry-After.
	busy int
}

func startForge(t *testing.T, gitLab bool) *forge {
	f, mux := &forge{gitLab: gitLab}, http.NewServeMux()
	all, one, update := "/repos/acme/fleet/issues/7/comments", "/repos/acme/fleet/issues/comments/{id}", "PATCH "
	if gitLab {
		all, one, update = "/projects/42/merge_requests/7/notes", "/projects/42/merge_requests/7/notes/{id}", "PUT "
	}
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, int) (int, any){
		"GET /user": f.user, "GET " + all: f.list, "POST " + all: f.write, update + one: f.write, "DELETE " + one: f.remove,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			var reply any
			account, status := map[string]int{"Bearer personal": person, "Bearer workflow": bot}[r.Header.Get("Authorization")], 0
			switch f.busy--; {
			case f.busy >= 0:
				w.Header().Set("Retry-After", "1")
				status = http.StatusTooManyRequests
			case f.exhausted:
				status = http.StatusForbidden
				w.Header().Set("X-Ratelimit-Remaining", "0")
			case account == 0:
				status = http.StatusUnauthorized
			case f.readOnly && r.Method != http.MethodGet:
				status = http.StatusForbidden
			default:
				status, reply = handle(w, r, account)
			}
			if w.WriteHeader(status); reply != nil {
				_ = json.NewEncoder(w).Encode(reply) // the client tells
			}
		})
	}
	f.Server = httptest.NewServer(mux)
	t.Cleanup(f.Close)
	return f
}

func (f *forge) show(n note) map[string]any {
	if f.gitLab {
		return map[string]any{"id": n.id, "body": strings.TrimSpace(n.body), "author": map[string]any{"id": n.author}}
	}
	return map[string]any{"id": n.id, "body": n.body, "user": map[string]any{"id": n.author, "type": map[bool]string{true: "Bot", false: "User"}[n.author == bot]}}
}

func (f *forge) user(_ http.ResponseWriter, _ *http.Request, account int) (int, any) {
	if account == bot {
		return http.StatusForbidden, map[string]any{"message": "Resource not accessible by integration"}
	}
	return http.StatusOK, map[string]any{"id": account}
}

func (f *forge) list(w http.ResponseWriter, r *http.Request, _ int) (int, any) {
	page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), "20"))
	size = min(size, 100)
	shown := []any{}
	for _, n := range f.notes[min((page-1)*size, len(f.notes)):min(page*size, len(f.notes))] {
		shown = append(shown, f.show(n))
	}
	if link := fmt.Sprintf("%s%s?per_page=%d&page=", f.URL, r.URL.Path, size); page*size < len(f.notes) {
		w.Header().Set("Link", fmt.Sprintf(`<%s1>; rel="first", <%[1]s%d>; rel="next"`, link, page+1))
	}
	return http.StatusOK, shown
}

func (f *forge) find(r *http.Request) int {
	return slices.IndexFunc(f.notes, func(n note) bool { return strconv.Itoa(n.id) == r.PathValue("id") })
}

func (f *forge) write(_ http.ResponseWriter, r *http.Request, account int) (int, any) {
	var sent struct{ Body string }
	switch i := f.find(r); {
	case json.NewDecoder(r.Body).Decode(&sent) != nil || sent.Body == "" || r.Header.Get("Content-Type") != "application/json":
		return http.StatusUnprocessableEntity, nil
	case r.Method == http.MethodPost:
		f.notes = append(f.notes, note{len(f.notes) + 1000, account, sent.Body})
		return http.StatusCreated, f.show(f.notes[len(f.notes)-1])
	case i >= 0:
		f.notes[i].body = sent.Body
		return http.StatusOK, f.show(f.notes[i])
	}
	return http.StatusNotFound, nil
}

func (f *forge) remove(_ http.ResponseWriter, r *http.Request, _ int) (int, any) {
	i := f.find(r)
	f.notes = slices.Delete(f.notes, i, i+1)
	return http.StatusNoContent, nil
}

func (f *forge) publish(t *testing.T, token, key, text string) (comment.Action, error) {
	t.Helper()
	event := filepath.Join(t.TempDir(), "event.json")
	if err := os.WriteFile(event, []byte(`{"pull_request": {"number": 7}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{"GITHUB_ACTIONS": "true", "GITHUB_API_URL": f.URL, "GITHUB_REPOSITORY": "acme/fleet", "GITHUB_EVENT_PATH": event, "GITHUB_TOKEN": token}
	if f.gitLab {
		env = map[string]string{"GITLAB_CI": "true", "CI_API_V4_URL": f.URL, "CI_MERGE_REQUEST_PROJECT_ID": "42", "CI_MERGE_REQUEST_IID": "7", "GITLAB_TOKEN": token}
	}
	thread, err := comment.Find(func(name string) string { return env[name] })
	if err != nil {
		return "", err
	}
	via := transport.New(transport.Policy{Sleep: func(context.Context, time.Duration) error { return nil }})
	defer via.Close()
	return thread.Publish(t.Context(), via, key, text)
}

func TestOneCommentIsKeptUpToDate(t *testing.T) {
	for name, token := range map[string]string{"a workflow": "workflow", "a person on GitHub": "personal", "GitLab": "personal"} {
		t.Run(name, func(t *testing.T) {
			f := startForge(t, name == "GitLab")
			const chatter = 250
			for i := range chatter {
				f.notes = append(f.notes, note{i + 1, stranger, "thanks"})
			}
			step := func(key, text string, want comment.Action, endings ...string) {
				t.Helper()
				got, err := f.publish(t, token, key, text)
				if got != want || err != nil || !slices.EqualFunc(f.notes[chatter:], endings, func(n note, ending string) bool { return strings.HasSuffix(n.body, ending) }) {
					t.Fatalf("%q: %s, %v; want %s and %q; the comments are %+v", text, got, err, want, endings, f.notes[chatter:])
				}
			}
			step("", "", comment.Skipped)
			step("", "one\n", comment.Created, "one\n")
			step("", "one\n", comment.Unchanged, "one\n")

			forged, twin := f.notes[chatter].body, f.notes[chatter]
			twin.id = 5000
			f.notes[0].body, f.notes, f.busy = forged, append(f.notes, twin), 2
			step("", "two", comment.Updated, "two")
			if f.notes[0].body != forged {
				t.Error("it took a stranger's comment for its own")
			}
			step("staging --> x", "other", comment.Created, "two", "other")
			step("", "", comment.Updated, "no change\n", "other")
		})
	}
}

func TestRefusals(t *testing.T) {
	f := startForge(t, false)
	if _, err := f.publish(t, "wrong", "", "text"); !errors.Is(err, transport.ErrRefused) || errors.Is(err, comment.ErrReadOnly) {
		t.Errorf("a wrong token: %v", err)
	}
	if _, err := f.publish(t, "workflow", "", strings.Repeat("x", 65_536)); err == nil || !strings.Contains(err.Error(), "--limit-bytes") {
		t.Errorf("a long text: %v", err)
	}
	f.readOnly = true
	for _, token := range []string{"workflow", ""} {
		if _, err := f.publish(t, token, "", "text"); !errors.Is(err, comment.ErrReadOnly) {
			t.Errorf("a fork with the token %q: %v", token, err)
		}
	}
	f.exhausted = true
	if _, err := f.publish(t, "workflow", "", "text"); err == nil || errors.Is(err, comment.ErrReadOnly) {
		t.Errorf("a rate limit: %v", err)
	}
}
