package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"flate/internal/cache"
	"flate/internal/fetch/transport"
)

// tagsPerPage is the most that some registries accept.
const tagsPerPage = 1000

// tags lists a repository's tags, over all pages.
func (c *Client) tags(ctx context.Context, to target) ([]string, error) {
	return c.tagLists.Do(ctx, request{to: to}, func() ([]string, error) {
		session, repository, err := c.registry(ctx, to)
		if err != nil {
			return nil, err
		}
		var tags []string
		first := fmt.Sprint("tags/list?n=", tagsPerPage)
		err = eachPage(first, func(address string) (*transport.Response, string, error) {
			response, err := session.get(ctx, repository, transport.Request{URL: address, Limit: pageLimit, Text: true})
			if err != nil {
				return nil, "", err
			}
			var page struct{ Tags []string }
			if err := json.Unmarshal(response.Body, &page); err != nil {
				return nil, "", fmt.Errorf("%s: the reply is not a tag list: %w", to.url, err)
			}
			if len(page.Tags) > 0 && slices.Contains(tags, page.Tags[len(page.Tags)-1]) {
				return response, "", nil // The registry ignores "last".
			}
			tags = append(tags, page.Tags...)
			next, err := response.Next()
			if next == "" && len(page.Tags) == tagsPerPage { // A full page needs no Link.
				next = first + "&last=" + url.QueryEscape(tags[len(tags)-1])
			}
			return response, next, err
		})
		return tags, err
	})
}

// A Selection picks names from a listing.
type Selection struct {
	// Key describes Pick: selections with one key must pick alike.
	Key  string
	Pick func(names []string) ([]string, error)
}

// OCITags returns the selected tags of a repository, each with its manifest's digest.
func (c *Client) OCITags(ctx context.Context, address string, selection Selection, creds Credentials) ([]Item, error) {
	r := c.request(Reference{Kind: KindOCITags, URL: address, Track: strings.TrimSpace("tags " + selection.Key)}, creds)
	resolution, err := c.resolve(ctx, r, func(to target) (Resolution, error) {
		tags, err := c.tags(ctx, to)
		if err == nil {
			tags, err = selection.Pick(slices.Clone(tags))
		}
		if err != nil {
			return Resolution{}, err
		}
		items, errs := make([]Item, len(tags)), make([]error, len(tags))
		var group errgroup.Group
		group.SetLimit(parallelRequests)
		for i, tag := range tags {
			group.Go(func() error {
				items[i].Name = tag
				items[i].Digest, errs[i] = c.tagDigest(ctx, to, tag)
				return nil
			})
		}
		_ = group.Wait()
		return Resolution{Items: items}, cmp.Or(errs...)
	})
	return resolution.Items, err
}

// parallelRequests bounds the requests for the items of one listing.
const parallelRequests = 16

// tagDigest asks with HEAD, which registries do not count as a pull.
func (c *Client) tagDigest(ctx context.Context, to target, tag string) (string, error) {
	session, repository, err := c.registry(ctx, to)
	if err == nil && validTag(tag) {
		response, err := session.get(ctx, repository, transport.Request{Method: http.MethodHead, URL: "manifests/" + tag, Header: http.Header{"Accept": {manifestTypes}}})
		if err == nil && cache.ValidDigest(response.Header.Get("Docker-Content-Digest")) {
			return response.Header.Get("Docker-Content-Digest"), nil
		}
	}
	data, err := c.downloadManifest(ctx, to, tag)
	return cache.Digest(data), err
}
