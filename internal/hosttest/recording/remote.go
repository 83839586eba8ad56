package recording

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"flate/internal/hosttest"
)

// serve plays the hosts of a case's remote/ sections. Commits, archives and
// manifests are made byte for byte as they were for Flux, since their hashes show in its objects.
func serve(t testing.TB, hosts *hosttest.Hosts, remote hosttest.Files) {
	for repository, refs := range split(remote.In("git"), gitRepositoryOf) {
		serveRepository(t, hosts.Repo("https://"+repository), refs)
	}
	for name := range remote.In("helm") {
		if dir, ok := strings.CutSuffix(name, "/Chart.yaml"); ok && !insideChart(remote.In("helm"), dir) {
			metadata, archive := packChart(t, remote.In("helm/"+dir))
			hosts.ChartArchive("https://"+path.Dir(dir), metadata, archive)
		}
	}
	for artifact, files := range split(remote.In("oci"), artifactOf) {
		push(t, hosts, "oci://"+strings.Replace(artifact, "/@", ":", 1), files)
	}
	for bucket, objects := range split(remote.In("bucket"), leading(2)) {
		hosts.Bucket("https://"+bucket, objects)
	}
	for address, content := range remote.In("http") {
		hosts.File("https://"+address, content)
	}
	for host, login := range remote.In("auth") {
		user, password, _ := strings.Cut(strings.TrimSpace(login), ":")
		hosts.Login(host, user, password)
	}
}

// split sorts files into directories. depth says how many parts of a file's path name its directory.
func split(files hosttest.Files, depth func(parts []string) int) map[string]hosttest.Files {
	dirs := map[string]hosttest.Files{}
	for name := range files {
		parts := strings.Split(name, "/")
		if dir := path.Join(parts[:depth(parts)]...); dirs[dir] == nil {
			dirs[dir] = files.In(dir)
		}
	}
	return dirs
}

func leading(n int) func([]string) int { return func([]string) int { return n } }

func gitRepositoryOf(parts []string) int {
	return slices.IndexFunc(parts, func(part string) bool { return part == "heads" || part == "tags" })
}

func artifactOf(parts []string) int {
	return 1 + slices.IndexFunc(parts, func(part string) bool { return strings.HasPrefix(part, "@") })
}

func insideChart(files hosttest.Files, dir string) bool {
	for dir = path.Dir(dir); dir != "."; dir = path.Dir(dir) {
		if _, ok := files[dir+"/Chart.yaml"]; ok {
			return true
		}
	}
	return false
}

// serveRepository gives each branch and tag one commit, with no parent.
func serveRepository(t testing.TB, repo *hosttest.Repo, refs hosttest.Files) {
	trees := split(refs, leading(2))
	var last string
	for _, ref := range slices.Sorted(maps.Keys(trees)) {
		last = repo.CommitAs(recorder, ref+"\n", "refs/"+ref, trees[ref])
	}
	switch {
	case trees["heads/main"] != nil:
	case trees["heads/master"] != nil:
		hosttest.Git(t, repo.Dir, "symbolic-ref", "HEAD", "refs/heads/master")
	default:
		hosttest.Git(t, repo.Dir, "branch", "main", last)
	}
}

// packChart returns Chart.yaml, as raw YAML with its versions as text, and the chart's archive.
func packChart(t testing.TB, files hosttest.Files) (map[string]any, []byte) {
	var metadata map[string]any
	decode(t, files["Chart.yaml"], &metadata)
	for _, field := range []string{"version", "appVersion"} {
		if value, ok := metadata[field]; ok {
			metadata[field] = fmt.Sprint(value)
		}
	}
	return metadata, files.Below(fmt.Sprint(metadata["name"])).StoredTar()
}

func push(t testing.TB, hosts *hosttest.Hosts, address string, files hosttest.Files) {
	if _, isChart := files["Chart.yaml"]; !isChart {
		config := hosttest.Layer{MediaType: "application/vnd.cncf.flux.config.v1+json", Data: []byte("{}")}
		hosts.PushImage(address, nil, config, hosttest.Layer{MediaType: hosttest.FluxLayer, Data: files.StoredTar()})
		return
	}
	metadata, archive := packChart(t, files)
	text, err := json.Marshal(metadata)
	if err != nil {
		t.Fatal(err)
	}
	config := hosttest.Layer{MediaType: "application/vnd.cncf.helm.config.v1+json", Data: text}
	hosts.PushImage(address, nil, config, hosttest.Layer{MediaType: hosttest.ChartLayer, Data: archive})
}
