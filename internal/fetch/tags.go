package fetch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"flate/internal/cache"
)

// tags lists a repository's tags, over all pages.
func (c *Client) tags(ctx context.Context, to target) ([]string, error) {
	return c.tagLists.Do(ctx, to, func() ([]string, error) {
		s, err := c.session(ctx, to)
		if err != nil {
			return nil, err
		}
		pages, err := s.Lister(ctx, s.repository)
		if err != nil {
			return nil, registryError(err)
		}
		var tags []string
		err = eachPage(to.url, func(string) (int, string, error) {
			page, err := pages.Next(ctx)
			if err != nil {
				return 0, "", registryError(err)
			}
			tags = append(tags, page.Tags...)
			return len(strings.Join(page.Tags, `","`)), page.Next, nil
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
	track := strings.TrimSpace("tags " + selection.Key)
	r := c.request(Reference{Kind: KindOCITags, URL: address, Track: track}, creds)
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
	if s, err := c.session(ctx, to); err == nil && validTag(tag) {
		if found, err := s.Head(ctx, s.repository.Tag(tag)); err == nil {
			return found.Digest.String(), nil
		}
	}
	data, err := c.downloadManifest(ctx, to, tag)
	return cache.Digest(data), err
}
