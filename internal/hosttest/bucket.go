package hosttest

import (
	"crypto/md5"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// ETag returns the ETag of an object with that content.
func ETag(content string) string { return fmt.Sprintf("%x", md5.Sum([]byte(content))) }

// Bucket serves objects over S3 at "https://ENDPOINT/BUCKET", in place of any
// earlier ones. Of a signed request only the access key is checked.
func (h *Hosts) Bucket(address string, objects Files) {
	h.Handle(address, func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(strings.TrimPrefix(hostOf(r)+r.URL.Path, h.locate(address)), "/")
		content, ok := objects[key]
		switch {
		case r.URL.Query().Has("location"):
			_, _ = fmt.Fprint(w, "<LocationConstraint/>")
		case key == "":
			after := r.FormValue("continuation-token") + r.FormValue("marker")
			_ = xml.NewEncoder(w).Encode(listBucket(objects, r.FormValue("prefix"), after))
		case !ok:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		default:
			w.Header().Set("ETag", `"`+ETag(content)+`"`)
			http.ServeContent(w, r, "", time.Unix(1700000000, 0), strings.NewReader(content))
		}
	})
}

type bucketPage struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	IsTruncated           bool
	NextContinuationToken string `xml:",omitempty"`
	NextMarker            string `xml:",omitempty"`
	Contents              []bucketObject
}

type bucketObject struct {
	Key, ETag string
	Size      int
}

func listBucket(objects Files, prefix, after string) (page bucketPage) {
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		switch {
		case !strings.HasPrefix(key, prefix) || key <= after:
		case len(page.Contents) == PageSize:
			last := page.Contents[PageSize-1].Key
			page.IsTruncated, page.NextContinuationToken, page.NextMarker = true, last, last
		default:
			page.Contents = append(page.Contents, bucketObject{key, `"` + ETag(objects[key]) + `"`, len(objects[key])})
		}
	}
	return page
}
