package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"

	"flate/internal/fetch/transport"
)

// An advert is what a Git server says it has, in version 0 of the protocol, which all servers speak.
type advert struct {
	to           target                   // after redirects
	tips         map[string]plumbing.Hash // by full name
	commits      map[string]plumbing.Hash // tips, with annotated tags peeled
	capabilities *capability.List
}

// gitAgent starts with "git/", by which some hosts tell a Git client from a browser.
const gitAgent = "git/flate"

func (c *Client) advert(ctx context.Context, to target) (*advert, error) {
	return c.adverts.Do(ctx, to, func() (*advert, error) {
		at, err := url.Parse(to.url)
		if err != nil || at.Host == "" || !slices.Contains([]string{"http", "https", "ssh"}, at.Scheme) {
			return nil, transport.Errorf(ErrInvalidURL, "%q is not an http, https or ssh URL", transport.Redact(to.url))
		}
		var data []byte
		if at.Scheme == "ssh" {
			data, _, err = c.uploadPackSSH(ctx, to, nil)
		} else {
			data, to, err = c.infoRefs(ctx, to, at)
		}
		if err != nil {
			return nil, err
		}
		remote, err := parseAdvert(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", transport.Redact(to.url), err)
		}
		remote.to = to
		return remote, nil
	})
}

// infoRefs also returns where later requests go: a redirect of the first one moves the repository.
func (c *Client) infoRefs(ctx context.Context, to target, at *url.URL) ([]byte, target, error) {
	response, err := c.web.Get(ctx, transport.Request{
		URL: to.url + "/info/refs?service=git-upload-pack", Header: http.Header{"User-Agent": {gitAgent}},
		Login: to.creds.header(), Route: to.creds.Route, Limit: fileLimit, Text: true,
	})
	switch {
	case errors.Is(err, ErrRefused):
		return nil, to, fmt.Errorf("authentication required: %w", err)
	case errors.Is(err, ErrNotFound):
		return nil, to, transport.Errorf(ErrHidden, "repository not found: %w", err)
	case err != nil:
		return nil, to, err
	}
	moved := *response.URL
	path, ok := strings.CutSuffix(moved.Path, "/info/refs")
	if !ok {
		return nil, to, transport.Errorf(ErrRefused, "%s: redirected to what may be a login page",
			transport.Redact(to.url))
	}
	moved.Path, moved.RawPath, moved.RawQuery, moved.User = path, "", "", at.User
	if !response.SawLogin() {
		to.creds, moved.User = to.creds.withoutLogin(), nil
	}
	to.url = moved.String()
	return response.Body, to, nil
}

func parseAdvert(data []byte) (*advert, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(bytes.NewReader(data))
	if refused, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return nil, transport.Errorf(ErrRefused, "the server says %.200q", refused.Text)
	}
	if errors.Is(err, packp.ErrEmptyAdvRefs) || err == nil && refs.IsEmpty() {
		return nil, ErrEmptyRepository
	}
	if err != nil {
		return nil, transport.Errorf(ErrUnexpected, "the reply is not a Git server's list of references")
	}
	if formats := refs.Capabilities.Get(capability.ObjectFormat); len(formats) > 0 && formats[0] != "sha1" {
		return nil, fmt.Errorf("the repository's object format is %.20q, and Flux reads only sha1", formats[0])
	}
	remote := &advert{tips: refs.References, capabilities: refs.Capabilities}
	if refs.Head != nil {
		remote.tips["HEAD"] = *refs.Head
	}
	remote.commits = maps.Clone(remote.tips)
	maps.Copy(remote.commits, refs.Peeled)
	return remote, nil
}

// A want is one request for objects.
type want struct {
	hashes      []plumbing.Hash
	have        []plumbing.Hash // commits whose history is left out
	history     bool            // with all ancestors
	commitsOnly bool            // trees and files may be left out
}

func (a *advert) encode(w want) ([]byte, error) {
	request := packp.NewUploadRequest()
	request.Wants = w.hashes
	// Azure DevOps refuses a client without multi_ack.
	wanted := []capability.Capability{
		capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress,
	}
	if !w.history && a.capabilities.Supports(capability.Shallow) {
		request.Depth, wanted = packp.DepthCommits(1), append(wanted, capability.Shallow)
	}
	if w.commitsOnly && a.capabilities.Supports(capability.Filter) {
		request.Filter, wanted = packp.FilterTreeDepth(0), append(wanted, capability.Filter)
	}
	for _, name := range wanted {
		if a.capabilities.Supports(name) {
			if err := request.Capabilities.Set(name); err != nil {
				return nil, err
			}
		}
	}
	var body bytes.Buffer
	err := request.Encode(&body)
	for _, hash := range w.have {
		_ = pktline.NewEncoder(&body).Encodef("have %s\n", hash) // A buffer takes any line.
	}
	body.WriteString("0009done\n")
	return body.Bytes(), err
}

// fetch downloads objects into memory.
func (c *Client) fetch(ctx context.Context, remote *advert, w want) (*memory.Storage, error) {
	body, err := remote.encode(w)
	if err != nil {
		return nil, err
	}
	var reply []byte
	if to := remote.to; strings.HasPrefix(to.url, "ssh:") {
		_, reply, err = c.uploadPackSSH(ctx, to, body)
	} else {
		var response *transport.Response
		response, err = c.web.Get(ctx, transport.Request{
			Method: http.MethodPost, URL: to.url + "/git-upload-pack", Body: body,
			Login: to.creds.header(), Route: to.creds.Route,
			Header: http.Header{
				"User-Agent":   {gitAgent},
				"Content-Type": {"application/x-git-upload-pack-request"},
				"Accept":       {"application/x-git-upload-pack-result"},
			},
		})
		if err == nil {
			reply = response.Body
		}
	}
	if err != nil {
		return nil, err
	}
	pack, err := packOf(reply, remote.capabilities.Supports(capability.Sideband64k))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", transport.Redact(remote.to.url), err)
	}
	return unpackObjects(pack)
}

// endsNegotiation reports whether the pack follows a line: "NAK", or an "ACK" of a commit with no further word.
func endsNegotiation(line []byte) bool {
	return bytes.HasPrefix(line, []byte("NAK")) || bytes.HasPrefix(line, []byte("ACK ")) && len(bytes.Fields(line)) == 2
}

// packOf returns the pack in the reply to a request for objects. It reuses the reply's memory.
func packOf(reply []byte, multiplexed bool) ([]byte, error) {
	reader := bytes.NewReader(reply)
	for lines := pktline.NewScanner(reader); !endsNegotiation(lines.Bytes()); {
		if lines.Scan() {
			continue
		}
		if refused, ok := errors.AsType[*pktline.ErrorLine](lines.Err()); ok {
			return nil, transport.Errorf(ErrNotFound, "the server says %.200q", refused.Text)
		}
		return nil, transport.Errorf(ErrUnreachable, "the reply was cut short")
	}
	if !multiplexed {
		return reply[len(reply)-reader.Len():], nil
	}
	// The pack is shorter than its framing, so writing never overtakes reading.
	pack := bytes.NewBuffer(reply[:0])
	if _, err := io.Copy(struct{ io.Writer }{pack}, sideband.NewDemuxer(sideband.Sideband64k, reader)); err != nil {
		return nil, transport.Errorf(ErrUnreachable, "the reply was cut short: %.200q", err.Error())
	}
	return pack.Bytes(), nil
}

// fetchCommit downloads one commit alone if the server allows, and otherwise all history.
func (c *Client) fetchCommit(ctx context.Context, remote *advert, hash plumbing.Hash) (*memory.Storage, error) {
	everything := want{history: true}
	for _, name := range slices.Sorted(maps.Keys(remote.tips)) {
		if remote.commits[name] == hash {
			return c.fetch(ctx, remote, want{hashes: []plumbing.Hash{remote.tips[name]}})
		}
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") {
			everything.hashes = append(everything.hashes, remote.tips[name])
		}
	}
	if remote.capabilities.Supports(capability.AllowReachableSHA1InWant) {
		return c.fetch(ctx, remote, want{hashes: []plumbing.Hash{hash}})
	}
	return c.fetch(ctx, remote, everything)
}
