package hosttest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

type hostsKey struct{}

type scriptFailer struct{ testscript.T }

func (f scriptFailer) Fatalf(format string, args ...any) { f.Fatal(fmt.Sprintf(format, args...)) }

// Setup starts a script's hosts, leads its programs to them, and lets git commit.
func Setup(env *testscript.Env) error {
	dir, err := os.MkdirTemp("", "hosts-")
	if err != nil {
		return err
	}
	h := start(scriptFailer{env.T()}, dir)
	env.Defer(func() {
		h.close()
		_ = os.RemoveAll(dir)
	})
	env.Values[hostsKey{}] = h
	env.Vars = append(append(env.Vars, h.Env()...), gitEnv...)
	return nil
}

// Commands returns the script commands that go with [Setup]:
//
//	serve git URL DIR [REF]   commit DIR to a branch (main) or full reference, and set $COMMIT;
//	                          if DIR is a Git repository, mirror its branches and tags
//	serve oci URL:TAG DIR     push DIR as a chart or a Flux artifact, and set $DIGEST
//	serve artifact URL:TAG DIR REPOSITORY
//	                          push DIR as a Flux artifact that says where it was made
//	serve chart URL DIR       add a chart to a Helm repository
//	serve bucket URL DIR      serve DIR over S3
//	serve file URL FILE
//	serve list URL FILE       serve a JSON array in pages
//	serve login HOST USER PASSWORD
//	serve private HOST DIR    demand a client certificate; write ca.crt, tls.crt and tls.key
//	serve ssh HOST DIR        write id_ed25519 and known_hosts, and set $AGENT to an agent's socket
//	serve fault HOST FAULT    stall, cut, endless, flaky, a status, a URL to redirect to, or none
//	requests                  print the requests since the last call; with "!", assert that there were none
//	expand FILE...            replace ${NAME} in files with the script's variables that are set
func Commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){"serve": serveCommand, "requests": requestsCommand,
		"expand": expandCommand}
}

func serveCommand(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 3 {
		ts.Fatalf("usage: serve KIND WHERE WHAT...")
	}
	h, where, what := ts.Value(hostsKey{}).(*Hosts), args[1], ts.MkAbs(args[2])
	files := func() Files { return Read(ts, os.DirFS(what)) }
	switch args[0] {
	case "git":
		if _, err := os.Stat(filepath.Join(what, ".git")); err == nil {
			h.Repo(where).Mirror(what)
			return
		}
		ts.Setenv("COMMIT", h.Repo(where).Commit(append(args, "main")[3], files()))
	case "oci":
		ts.Setenv("DIGEST", h.Push(where, files()))
	case "artifact":
		h.PushFrom(where, files(), args[len(args)-1])
	case "chart":
		h.Chart(where, files())
	case "bucket":
		h.Bucket(where, files())
	case "file":
		h.File(where, ts.ReadFile(what))
	case "list":
		h.List(where, ts.ReadFile(what))
	case "login":
		h.Login(where, args[2], args[len(args)-1])
	case "private":
		ca, cert, key := h.Private(where)
		Files{"ca.crt": ca, "tls.crt": cert, "tls.key": key}.Write(ts, what)
	case "ssh":
		Files{"id_ed25519": h.Identity(), "known_hosts": h.KnownHosts(where)}.Write(ts, what)
		ts.Setenv("AGENT", h.Agent())
	case "fault":
		h.Intercept(where, namedFault(args[2]))
	default:
		ts.Fatalf("serve: unknown kind %q", args[0])
	}
}

func namedFault(name string) Intercept {
	if status, err := strconv.Atoi(name); err == nil {
		return Fail(status)
	}
	if strings.Contains(name, "://") {
		return Redirect(name)
	}
	return map[string]Intercept{"stall": Stall, "cut": Cut, "endless": Endless,
		"flaky": Every(2, Fail(http.StatusServiceUnavailable))}[name]
}

func requestsCommand(ts *testscript.TestScript, negated bool, _ []string) {
	requests := strings.Join(ts.Value(hostsKey{}).(*Hosts).Requests(), "\n")
	if negated && requests != "" {
		ts.Fatalf("unexpected requests:\n%s", requests)
	}
	_, _ = fmt.Fprintln(ts.Stdout(), requests)
}

func expandCommand(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		text := os.Expand(ts.ReadFile(file), func(name string) string {
			if value := ts.Getenv(name); value != "" {
				return value
			}
			return "${" + name + "}"
		})
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
	}
}
