//go:build apiserver

package admission_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// An apiServer is a real kube-apiserver with its etcd, on loopback.
type apiServer struct {
	t      *testing.T
	url    string
	token  string
	client *http.Client
}

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	return l.Addr().String()
}

func launch(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(dir, program+".log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; this test needs etcd and kube-apiserver on the PATH", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
	})
}

func startServer(t *testing.T, flags ...string) *apiServer {
	t.Helper()
	dir, etcd, address := t.TempDir(), "http://"+freeAddress(t), freeAddress(t)
	s := &apiServer{t: t, url: "https://" + address, token: rand.Text()}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{
		"accounts.key": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		"tokens.csv":   []byte(s.token + ",admin,1,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	launch(t, dir, "etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+freeAddress(t))
	_, port, _ := net.SplitHostPort(address)
	launch(t, dir, "kube-apiserver", append(flags,
		"--etcd-servers="+etcd, "--watch-cache=false", "--etcd-compaction-interval=0", "--cert-dir=.",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--secure-port="+port, "--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.32.0.0/12",
		// Without a controller manager no namespace gets its default account.
		"--disable-admission-plugins=ServiceAccount")...)
	s.await("the API server", func() bool {
		certificate, _ := os.ReadFile(filepath.Join(dir, "apiserver.crt"))
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(certificate)
		s.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}}
		code, _ := s.do(http.MethodGet, "/readyz", "")
		return code == http.StatusOK
	})
	return s
}

func (s *apiServer) await(what string, done func() bool) {
	s.t.Helper()
	if err := wait.PollUntilContextTimeout(s.t.Context(), 200*time.Millisecond, 2*time.Minute, true,
		wait.ConditionFunc(func() (bool, error) { return done(), nil }).WithContext()); err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// do returns the status code, which is zero if the server did not answer, and the body.
func (s *apiServer) do(method, path, body string) (int, string) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	data, _ := io.ReadAll(response.Body)
	var status struct{ Message string }
	if response.StatusCode >= http.StatusBadRequest && json.Unmarshal(data, &status) == nil {
		return response.StatusCode, status.Message
	}
	return response.StatusCode, string(data)
}

func (s *apiServer) version() string {
	var version struct{ Minor string }
	if _, body := s.do(http.MethodGet, "/version", ""); json.Unmarshal([]byte(body), &version) != nil {
		s.t.Fatalf("/version says %s", body)
	}
	return fmt.Sprintf("1.%s", strings.TrimSuffix(version.Minor, "+"))
}
