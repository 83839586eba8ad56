// Package comment keeps one comment on a GitHub pull request or a GitLab merge
// request up to date. Call [Find] in a CI job, and then [Thread.Publish].
package comment

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"flate/internal/fetch/transport"
)

// ErrReadOnly means that the job's token may not comment, as that of a fork may not.
var ErrReadOnly = errors.New("this job may not comment")

// noChange replaces a review that no longer holds.
const noChange = "### flate: no change\n"

// mostPages stops a listing that never ends.
const mostPages = 100

// A Thread is the comments of one request.
type Thread struct {
	// comments is the URL that lists them and takes a new one, and one followed by an ID is a comment's.
	comments, one string
	// user is the URL of the token's own account.
	user         string
	updateMethod string
	// longest bounds the characters of a comment.
	longest int
	token   string
}

// An Action is what [Thread.Publish] did.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Unchanged Action = "unchanged"
	// Skipped means that there was neither something to say nor a comment.
	Skipped Action = "skipped"
)

type account struct {
	ID   int64  `json:"id"`
	Type string `json:"type"`
}

type posted struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	// GitHub gives User, and GitLab Author.
	User   account `json:"user"`
	Author account `json:"author"`
}

// Publish makes text the comment of that key. An empty text makes no new
// comment, and has an old one say that there is no change.
func (t *Thread) Publish(ctx context.Context, via *transport.Transport, key, text string) (Action, error) {
	c := client{t, via}
	sum := sha256.Sum256([]byte(key)) // a key cannot end the HTML comment
	marker := fmt.Sprintf("<!-- flate:%x -->\n", sum[:6])
	body := marker + text
	if text == "" {
		body += noChange
	}
	if n := utf8.RuneCountInString(body); n > t.longest {
		return "", fmt.Errorf("the comment has %d characters, and the forge takes %d\n  hint: lower --limit-bytes of flate diff", n, t.longest)
	}
	own, err := c.own(ctx, marker)
	switch {
	case err != nil:
		return "", err
	case len(own) == 0 && text == "":
		return Skipped, nil
	case len(own) == 0:
		return Created, c.write(ctx, http.MethodPost, t.comments, body)
	}
	// Two jobs at once, or a request that was sent again, may have made more than one.
	for _, extra := range own[1:] {
		if _, err := c.do(ctx, http.MethodDelete, fmt.Sprint(t.one, extra.ID), nil); err != nil &&
			!errors.Is(err, transport.ErrNotFound) {
			return "", err
		}
	}
	if strings.TrimSpace(own[0].Body) == strings.TrimSpace(body) {
		return Unchanged, nil
	}
	return Updated, c.write(ctx, t.updateMethod, fmt.Sprint(t.one, own[0].ID), body)
}

type client struct {
	*Thread
	via *transport.Transport
}

func (c client) do(ctx context.Context, method, url string, body []byte) (*transport.Response, error) {
	reply, err := c.via.Do(ctx, transport.Request{
		Method: method, URL: url, Body: body, Text: true,
		Header: http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}},
		Login:  http.Header{"Authorization": {"Bearer " + c.token}},
	})
	if err != nil {
		return nil, err
	}
	if reply.Status == http.StatusForbidden && !errors.Is(reply.Err(), transport.ErrRateLimited) {
		return nil, fmt.Errorf("%w: %w", ErrReadOnly, reply.Err())
	}
	return reply, reply.Err()
}

func (c client) write(ctx context.Context, method, url, text string) error {
	body, _ := json.Marshal(map[string]string{"body": text}) // a string always encodes
	reply, err := c.do(ctx, method, url, body)
	var written posted
	if err == nil && (json.Unmarshal(reply.Body, &written) != nil || written.ID == 0) {
		return fmt.Errorf("%s did not answer with the comment", transport.Redact(url))
	}
	return err
}

// own returns the comments with the marker that the token's account has written.
// Anyone can copy the marker, and could then edit what passes for the review.
func (c client) own(ctx context.Context, marker string) ([]posted, error) {
	var me account
	// The token of a GitHub app, such as a workflow's, is refused here.
	if reply, err := c.do(ctx, http.MethodGet, c.user, nil); err == nil {
		if err := json.Unmarshal(reply.Body, &me); err != nil {
			return nil, fmt.Errorf("%s: %w", transport.Redact(c.user), err)
		}
	} else if !errors.Is(err, ErrReadOnly) {
		return nil, err
	}
	var own []posted
	for url, pages := c.comments+"?per_page=100", 0; url != ""; pages++ {
		if pages == mostPages {
			return nil, fmt.Errorf("%s has more than %d pages of comments", transport.Redact(url), mostPages)
		}
		reply, err := c.do(ctx, http.MethodGet, url, nil)
		if err != nil {
			return nil, err
		}
		var page []posted
		if err := json.Unmarshal(reply.Body, &page); err != nil {
			return nil, fmt.Errorf("%s: %w", transport.Redact(url), err)
		}
		for _, p := range page {
			if strings.HasPrefix(p.Body, strings.TrimSpace(marker)) &&
				(me.ID == 0 && p.User.Type == "Bot" || me.ID != 0 && p.User.ID+p.Author.ID == me.ID) {
				own = append(own, p)
			}
		}
		url, err = reply.Next()
		if err != nil {
			return nil, err
		}
	}
	return own, nil
}
