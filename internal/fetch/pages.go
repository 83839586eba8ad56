package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"flate/internal/fetch/transport"
)

// maxPages bounds a listing whose pages never end.
const maxPages = 1000

var pageLimit = transport.Limit{Name: "page size", Bytes: 32 << 20}

// A Forge says how a Git host's API takes a token and numbers its pages.
type Forge struct {
	// Login returns the headers that carry a token.
	Login func(token string) http.Header
	// Next returns the URL of the page after the one at address, or "". It is
	// asked when the reply has no Link header that names one.
	Next func(address string, header http.Header, body []byte) string
	// MaxPages stops the listing early without an error. Zero reads all pages.
	MaxPages int
}

// Pages returns the JSON pages of a listing in a Git host's API.
func (c *Client) Pages(ctx context.Context, address string, forge Forge, creds Credentials) ([]json.RawMessage, error) {
	r := c.request(Reference{Kind: KindForge, URL: address}, creds)
	blob, err := c.content(ctx, r, func(ctx context.Context, to target) ([]byte, error) {
		return c.pages(ctx, to, forge)
	})
	if err != nil {
		return nil, err
	}
	data, err := blob.Bytes()
	if err != nil {
		return nil, err
	}
	var pages []json.RawMessage
	err = json.Unmarshal(data, &pages)
	return pages, err
}

func (c *Client) pages(ctx context.Context, to target, forge Forge) ([]byte, error) {
	var pages []json.RawMessage
	accept := http.Header{"Accept": {"application/json"}}
	request := transport.Request{Header: accept, Route: to.creds.Route, Limit: pageLimit, Text: true}
	if token := strings.TrimSpace(to.creds.BearerToken + to.creds.Password); token != "" {
		request.Login = forge.Login(token)
	}
	err := eachPage(to.url, func(address string) (int, string, error) {
		request.URL = address
		response, err := c.web.Get(ctx, request)
		if err != nil {
			return 0, "", mayBeHidden(err)
		}
		if !json.Valid(response.Body) {
			return 0, "", transport.Errorf(ErrUnexpected, "%s: the reply is not JSON", transport.Redact(address))
		}
		pages = append(pages, response.Body)
		if len(pages) == forge.MaxPages {
			return 0, "", nil
		}
		next, err := response.Next()
		if next == "" && forge.Next != nil {
			next = forge.Next(address, response.Header, response.Body)
		}
		return len(response.Body), next, err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(pages)
}

// eachPage calls read with each page's URL until it returns no next one.
func eachPage(first string, read func(address string) (size int, next string, err error)) error {
	seen, total := map[string]bool{}, int64(0)
	for address := first; address != ""; {
		if seen[address] {
			return fmt.Errorf("%s: the pages of the listing form a loop", transport.Redact(first))
		}
		seen[address] = true
		if len(seen) > maxPages || total > transport.Download.Bytes {
			return fmt.Errorf("%s: %w: the listing is longer than the limit of %d pages or %d MiB",
				transport.Redact(first), ErrLimit, maxPages, transport.Download.Bytes>>20)
		}
		size, next, err := read(address)
		if err != nil {
			return err
		}
		address, total = next, total+int64(size)
	}
	return nil
}

// mayBeHidden marks the 404 of a request for a whole repository.
func mayBeHidden(err error) error {
	if errors.Is(err, ErrNotFound) {
		return transport.Errorf(ErrHidden, "%w", err)
	}
	return err
}
