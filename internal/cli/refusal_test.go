//go:build linux

package cli

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"flate/internal/files/filetree"
	"flate/internal/hosttest"
)

// BenchmarkSourceRefusal measures how long flate takes, and how much memory, to refuse a source that is past a limit.
func BenchmarkSourceRefusal(b *testing.B) {
	const object = "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s, metadata: {name: %s, namespace: flux-system}, spec: {interval: 1m, %s}}\n"
	oci := func(name string) string {
		return fmt.Sprintf(object, "OCIRepository", name, `url: "oci://hosts.example/`+name+`"`)
	}
	layer := func(count int, size int64, dir string) func(*hosttest.Hosts) string {
		return func(h *hosttest.Hosts) string {
			h.PushLayers("oci://hosts.example/app", hosttest.Layer{MediaType: hosttest.FluxLayer, Data: archiveOfZeros(count, size, dir)})
			return oci("app")
		}
	}
	endless := func(w http.ResponseWriter, r *http.Request) { hosttest.Endless(w, r, nil) }
	layers := func(count int) func(*hosttest.Hosts) string {
		return func(h *hosttest.Hosts) (manifests string) {
			for i := range count {
				name := fmt.Sprint("app", i)
				h.Push("oci://hosts.example/"+name, hosttest.Files{name: ""})
				h.Handle("https://hosts.example/v2/"+name+"/blobs", endless)
				manifests += oci(name)
			}
			return manifests
		}
	}
	charts := fmt.Sprintf(object, "HelmRepository", "charts", `url: "https://hosts.example"`) +
		fmt.Sprintf(object, "HelmChart", "web", "chart: web, sourceRef: {kind: HelmRepository, name: charts}")

	for _, tc := range []struct {
		name, limit string
		serve       func(*hosttest.Hosts) (manifests string)
	}{
		{"endless layer", "download size limit", layers(1)},
		{"ten endless layers", "download size limit", layers(10)},
		{"large file", "file size limit", layer(1, filetree.MaxFileSize+1, "")},
		{"large archive", "unpacked size limit", layer(5, 120<<20, "")},
		{"many files", "file count limit", layer(filetree.MaxEntries+1, 0, "")},
		{"deep directory", "directory depth limit", layer(1, 0, strings.Repeat("a/", filetree.MaxDepth))},
		{"Git tree that repeats itself", "file count limit", func(h *hosttest.Hosts) string {
			h.Repo("https://hosts.example/app").Explode("master")
			return fmt.Sprintf(object, "GitRepository", "app", `url: "https://hosts.example/app"`)
		}},
		{"endless index", "chart index size limit", func(h *hosttest.Hosts) string {
			h.Handle("https://hosts.example", endless)
			return charts
		}},
		{"dense index", "more YAML nodes", func(h *hosttest.Hosts) string {
			h.File("https://hosts.example/index.yaml", "["+strings.Repeat("a,", 20<<20))
			return charts
		}},
		{"endless chart", "chart size limit", func(h *hosttest.Hosts) string {
			h.Chart("https://hosts.example", hosttest.ChartFiles("web", "1.0.0"))
			h.Handle("https://hosts.example/web-1.0.0.tgz", endless)
			return charts
		}},
		{"endless tag list", "1000 pages", func(h *hosttest.Hosts) string {
			h.Handle("https://hosts.example", func(w http.ResponseWriter, r *http.Request) {
				page, _ := strconv.Atoi(r.FormValue("page"))
				w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", page+1))
				fmt.Fprintf(w, `{"tags": ["%d"]}`, page)
			})
			return fmt.Sprintf(object, "OCIRepository", "app", `url: "oci://hosts.example/app", ref: {semver: "*"}`)
		}},
	} {
		b.Run(tc.name, func(b *testing.B) {
			hosts, dir := hosttest.New(b), b.TempDir()
			hosttest.Files{"clusters/prod/sources.yaml": tc.serve(hosts)}.Write(b, dir)
			for b.Loop() {
				cmd := exec.Command("flate", "build", "clusters/prod", "--no-cache")
				cmd.Dir, cmd.Env = dir, hosts.Env()
				if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != ExitFailures || !bytes.Contains(output, []byte(tc.limit)) {
					b.Fatalf("%v:\n%s", cmd.ProcessState, output)
				}
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "CPU-s")
				b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10), "peak-MiB")
			}
		})
	}
}

func archiveOfZeros(count int, size int64, dir string) []byte {
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	w, zeros := tar.NewWriter(zipped), make([]byte, 1<<20)
	for i := range count {
		_ = w.WriteHeader(&tar.Header{Name: dir + strconv.Itoa(i), Size: size})
		for rest := size; rest > 0; rest -= int64(len(zeros)) {
			_, _ = w.Write(zeros[:min(rest, int64(len(zeros)))])
		}
	}
	_ = w.Close()
	_ = zipped.Close()
	return archive.Bytes()
}
