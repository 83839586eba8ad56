package helm

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	quickgzip "github.com/klauspost/compress/gzip"
	corev1 "k8s.io/api/core/v1"

	"flate/internal/diag"
	"flate/internal/manifest"
)

// checkRecord refuses a release that Helm cannot store (hr-release-record-too-large). The record is one
// Secret with the top chart, the values and the manifests, as JSON that is compressed and then encoded.
func (in *install) checkRecord() *Failure {
	// The manifests are printed a little otherwise than Helm has them, so a close call passes.
	const tolerated = corev1.MaxSecretSize + corev1.MaxSecretSize/50
	// Text with nothing to compress is needed to fill a record from less than this.
	const harmless = corev1.MaxSecretSize * 3 / 4
	if in.Lenient {
		return nil
	}
	objects, size := slices.Concat(in.result.Pre, in.result.Objects, in.result.Post), in.loaded.OwnSize()
	for _, o := range objects {
		size += len(o.JSON())
	}
	if size < harmless {
		return nil
	}
	var manifests []byte
	for _, o := range objects {
		manifests = manifest.AppendYAML(manifests, o)
	}
	record := []any{in.loaded.Own(), in.settings.Values, string(manifests)}
	for _, compressor := range compressors {
		size = storedSize(record, compressor)
		if size <= tolerated {
			return nil
		}
	}
	return &Failure{Stage: StageRecord, Diagnostic: diag.Diagnostic{
		Message: fmt.Sprintf("create: failed to create: Secret %q is invalid: data: Too long: may not be more than %d bytes",
			fmt.Sprintf("sh.helm.release.v1.%s.v%d", in.Name, max(in.Revision, 1)), corev1.MaxSecretSize),
		Hint: fmt.Sprintf("Helm stores the chart and its manifests in that Secret, here about %d KiB: "+
			"split the release, or list large files in .helmignore", size>>10),
	}}
}

// compressors ends in Helm's. What fits after a weaker one, which is many times quicker, fits after that too.
var compressors = []func(io.Writer) (io.WriteCloser, error){
	func(w io.Writer) (io.WriteCloser, error) { return quickgzip.NewWriterLevel(w, quickgzip.BestSpeed) },
	func(w io.Writer) (io.WriteCloser, error) {
		return quickgzip.NewWriterLevel(w, quickgzip.DefaultCompression)
	},
	func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, gzip.BestCompression) },
}

func storedSize(record []any, compressor func(io.Writer) (io.WriteCloser, error)) int {
	var size counter
	compressed, _ := compressor(&size)             // the level is valid
	_ = json.NewEncoder(compressed).Encode(record) // plain data, to a writer that cannot fail
	_ = compressed.Close()
	return base64.StdEncoding.EncodedLen(int(size))
}

// A counter counts the bytes that are written to it.
type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}
