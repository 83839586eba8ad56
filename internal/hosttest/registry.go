package hosttest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	distribution "github.com/google/go-containerregistry/pkg/registry"
)

// The media types of layers.
const (
	ChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	FluxLayer  = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// A Layer is one blob of an artifact.
type Layer struct {
	MediaType string
	Data      []byte
}

// A registry is go-containerregistry's own, behind what public ones add: a
// token for each repository, even for anonymous pulls, and tags in pages.
type registry struct {
	hosts *Hosts
	store http.Handler
	epoch atomic.Int64 // part of every token
}

func (h *Hosts) registry(host string) *registry {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.registries[host] == nil {
		r := &registry{hosts: h, store: distribution.New(distribution.Logger(log.New(io.Discard, "", 0)))}
		h.registries[host], h.routes[host+"/v2"], h.routes[host+"/token"] = r, r, r
	}
	return h.registries[host]
}

// ExpireTokens makes a registry refuse the tokens that it has given out.
func (h *Hosts) ExpireTokens(host string) { h.registry(host).epoch.Add(1) }

// Push stores files at "oci://HOST/REPOSITORY:TAG", and returns the manifest's
// digest. Files with a Chart.yaml are pushed as Helm does, and others as Flux does.
func (h *Hosts) Push(address string, files Files) string {
	if _, isChart := files["Chart.yaml"]; isChart {
		_, archive := h.packChart(files)
		return h.PushLayers(address, Layer{ChartLayer, archive})
	}
	return h.PushLayers(address, Layer{FluxLayer, files.Tar()})
}

type descriptor struct {
	Digest    string `json:"digest"`
	MediaType string `json:"mediaType"`
	Size      int    `json:"size"`
}

var emptyConfig = Layer{"application/vnd.oci.empty.v1+json", []byte("{}")}

// PushLayers is [Hosts.Push] for any layers.
func (h *Hosts) PushLayers(address string, layers ...Layer) string {
	return h.PushImage(address, nil, emptyConfig, layers...)
}

// PushFrom pushes a Flux artifact that names the repository it was made from.
func (h *Hosts) PushFrom(address string, files Files, repository string) string {
	annotations := map[string]string{"org.opencontainers.image.source": repository}
	return h.PushImage(address, annotations, emptyConfig, Layer{FluxLayer, files.Tar()})
}

// PushImage is [Hosts.Push] for any annotations, configuration and layers.
func (h *Hosts) PushImage(address string, annotations map[string]string, config Layer, layers ...Layer) string {
	const mediaType = "application/vnd.oci.image.manifest.v1+json"
	var all []descriptor
	for _, layer := range append([]Layer{config}, layers...) {
		all = append(all, descriptor{digestOf(layer.Data), layer.MediaType, len(layer.Data)})
		h.upload(address, http.MethodPost, "blobs/uploads/?digest="+digestOf(layer.Data), layer)
	}
	return h.PushManifest(address, mediaType, must(json.Marshal(struct {
		Annotations   map[string]string `json:"annotations,omitempty"`
		Config        descriptor        `json:"config"`
		Layers        []descriptor      `json:"layers"`
		MediaType     string            `json:"mediaType"`
		SchemaVersion int               `json:"schemaVersion"`
	}{annotations, all[0], all[1:], mediaType, 2})))
}

// PushManifest is [Hosts.Push] for a manifest or an index as it is.
func (h *Hosts) PushManifest(address, mediaType string, manifest []byte) string {
	_, tag, _ := strings.Cut(h.locate(address), ":")
	h.upload(address, http.MethodPut, "manifests/"+cmp.Or(tag, "latest"), Layer{mediaType, manifest})
	return digestOf(manifest)
}

func (h *Hosts) upload(address, method, path string, content Layer) {
	name, _, _ := strings.Cut(h.locate(address), ":")
	host, repository, _ := strings.Cut(name, "/")
	request := httptest.NewRequest(method, "/v2/"+repository+"/"+path, bytes.NewReader(content.Data))
	reply := httptest.NewRecorder()
	request.Header.Set("Content-Type", content.MediaType)
	h.registry(host).store.ServeHTTP(reply, request)
	if reply.Code != http.StatusCreated {
		h.t.Fatalf("hosttest: pushing %s: %d %s", address, reply.Code, reply.Body)
	}
}

var registryPath = regexp.MustCompile(`^/v2/(.+)/(tags|manifests|blobs)/[^/]+$`)

func (r *registry) token(scope string) string {
	return digestOf(fmt.Appendf(nil, "%p %d %s", r, r.epoch.Load(), scope))
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/token" {
		r.serveToken(w, request)
		return
	}
	match := append(registryPath.FindStringSubmatch(request.URL.Path), "", "", "")
	scope := "repository:" + match[1] + ":pull"
	switch {
	case request.Header.Get("Authorization") != "Bearer "+r.token(scope):
		scheme := "https"
		if request.TLS == nil {
			scheme = "http"
		}
		w.Header().Set("WWW-Authenticate",
			fmt.Sprintf(`Bearer realm="%s://%s/token",service="hosttest",scope=%q`, scheme, request.Host, scope))
		refuse(w)
	case match[2] == "tags":
		r.serveTags(w, request)
	default:
		r.store.ServeHTTP(w, request)
	}
}

func refuse(w http.ResponseWriter) {
	http.Error(w, `{"errors":[{"code":"UNAUTHORIZED"}]}`, http.StatusUnauthorized)
}

// serveToken also takes the password as a refresh token.
func (r *registry) serveToken(w http.ResponseWriter, request *http.Request) {
	field := "token"
	if refresh := request.PostFormValue("refresh_token"); refresh != "" {
		request.Header.Set("Authorization", "Bearer "+refresh)
		field = "access_token"
	}
	if !r.hosts.authorized(request) || request.FormValue("service") != "hosttest" {
		refuse(w)
		return
	}
	scope, _, _ := strings.Cut(request.FormValue("scope"), " ") // Of several it grants the first.
	_ = json.NewEncoder(w).Encode(map[string]string{field: r.token(scope)})
}

func (r *registry) serveTags(w http.ResponseWriter, request *http.Request) {
	reply := httptest.NewRecorder()
	r.store.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, request.URL.Path, nil))
	var list struct {
		Tags []string `json:"tags"`
	}
	if reply.Code != http.StatusOK || json.Unmarshal(reply.Body.Bytes(), &list) != nil {
		http.Error(w, reply.Body.String(), reply.Code)
		return
	}
	list.Tags = slices.DeleteFunc(list.Tags, func(tag string) bool { return tag <= request.FormValue("last") })
	if len(list.Tags) > PageSize {
		list.Tags = list.Tags[:PageSize]
		w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, request.URL.Path,
			url.QueryEscape(list.Tags[PageSize-1])))
	}
	_ = json.NewEncoder(w).Encode(list)
}
