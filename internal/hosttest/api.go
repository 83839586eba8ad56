package hosttest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// List serves the items of a JSON array in pages, as the APIs of Git hosts do.
// Below /api/v4 the next page is named by GitLab's X-Next-Page, and elsewhere by GitHub's Link.
func (h *Hosts) List(address, array string) {
	var items []json.RawMessage
	h.check(json.Unmarshal([]byte(array), &items))
	h.Handle(address, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		page = max(page, 1)
		rest := items[min((page-1)*PageSize, len(items)):]
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(page+1))
		switch {
		case len(rest) <= PageSize:
		case strings.HasPrefix(r.URL.Path, "/api/v4/"):
			w.Header().Set("X-Next-Page", query.Get("page"))
		default:
			base := "https://" + r.Host + r.URL.EscapedPath()
			w.Header().Set("Link", fmt.Sprintf(`<%s?page=1>; rel="first", <%s?%s>; rel="next"`, base, base,
				query.Encode()))
		}
		_ = json.NewEncoder(w).Encode(rest[:min(len(rest), PageSize)])
	})
}
