package hosttest

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
)

// Fail answers every request with a status.
func Fail(status int) Intercept {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) }
}

// Stall answers no request, and waits until the client gives up.
func Stall(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Cut sends the first half of every successful reply, and closes the connection.
func Cut(w http.ResponseWriter, r *http.Request, next http.Handler) {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	maps.Copy(w.Header(), reply.Header())
	body := reply.Body.Bytes()
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(reply.Code)
	if reply.Code == http.StatusOK {
		body = body[:len(body)/2]
	}
	_, _ = w.Write(body)
}

// Endless answers every request with a body that never ends.
func Endless(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	for chunk := make([]byte, 1<<20); ; {
		if _, err := w.Write(chunk); err != nil {
			return
		}
	}
}

// Redirect sends every request to the same path below another URL.
func Redirect(base string) Intercept {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, base+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}

// Every applies a fault to the first request, and then to each nth.
func Every(n int64, fault Intercept) Intercept {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if (count.Add(1)-1)%n == 0 {
			fault(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	}
}
