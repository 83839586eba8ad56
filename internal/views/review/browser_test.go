package review

import (
	"bufio"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

var screenshot = flag.String("screenshot", "", "save a picture of the page in this file")

// A browser is a page of Chromium, driven over its DevTools pipe.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *bufio.Reader
	session string
	calls   int
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil || testing.Short() || runtime.GOOS == "windows" {
		t.Skip("needs chromium")
	}
	commands, to, err1 := os.Pipe()
	from, replies, err2 := os.Pipe()
	if err1 != nil || err2 != nil {
		t.Fatal(err1, err2)
	}
	profile, err := os.MkdirTemp("", "chromium-") // its helpers may still write there when the test ends
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--window-size=1300,900", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.ExtraFiles = []*os.File{commands, replies}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = commands.Close(), replies.Close()
	t.Cleanup(func() {
		_ = to.Close() // which ends it
		_, _, _ = cmd.Wait(), from.Close(), os.RemoveAll(profile)
	})
	b := &browser{t: t, to: to, from: bufio.NewReader(from)}
	target := b.call("Target.createTarget", map[string]any{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", map[string]any{"targetId": target, "flatten": true}).SessionID
	return b
}

type reply struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value any }
	ExceptionDetails    any
}

func (b *browser) call(method string, params map[string]any) reply {
	b.t.Helper()
	b.calls++
	request := map[string]any{"id": b.calls, "method": method, "params": params}
	if b.session != "" {
		request["sessionId"] = b.session
	}
	text, _ := json.Marshal(request) // plain data
	_, err := b.to.Write(append(text, 0))
	for err == nil {
		var message struct {
			ID     int
			Result reply
			Error  any
		}
		if text, err = b.from.ReadBytes(0); err == nil {
			err = json.Unmarshal(text[:len(text)-1], &message)
		}
		if message.ID == b.calls && message.Error == nil && message.Result.ExceptionDetails == nil {
			return message.Result
		} else if message.ID == b.calls {
			break
		}
	}
	b.t.Fatalf("%s: %v %s", method, err, text)
	return reply{}
}

// expect evaluates a script, in which shown(selector) counts what takes room on the page.
func (b *browser) expect(script string, want any) {
	b.t.Helper()
	const shown = `var shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility()).length;`
	if got := b.call("Runtime.evaluate", map[string]any{"expression": shown + script, "awaitPromise": true}).Result.Value; got != want {
		b.t.Errorf("%s: got %v, want %v", script, got, want)
	}
}

func TestThePageInChromium(t *testing.T) {
	b := startBrowser(t)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		extra := ""
		if requests.Add(1); r.URL.Path == "/hostile" {
			extra = strings.Join(hostile, "") + `"><img src=/stolen onerror="window.broken=1"><script>window.broken=1</script>`
		}
		review := sample(extra)
		review.Count()
		_ = Write(w, review, Options{Format: HTML, Context: 3}) // the checks below tell
	}))
	defer server.Close()
	open := func(path string) {
		b.call("Page.navigate", map[string]any{"url": server.URL + path})
		b.expect(`new Promise((done) => document.readyState === "complete" ? done(true) : addEventListener("load", () => done(true)))`, true)
	}

	open("/hostile")
	b.expect(`window.broken ?? document.querySelectorAll("img, script").length + " " + shown(".object")`, "1 3")

	open("/")
	if *screenshot != "" {
		if err := os.WriteFile(*screenshot, b.call("Page.captureScreenshot", map[string]any{}).Data, 0o600); err != nil {
			t.Error(err)
		}
	}
	const apart = `var row = document.querySelector("#o1-1 tr:not(.same)"); row.cells[3].offsetLeft > row.cells[1].offsetLeft`
	b.expect(apart, true)
	b.expect(`row.querySelector("td:last-child mark").textContent`, "2")
	b.expect(`document.getElementById("sides").click();`+apart, false)

	b.expect(`shown("nav a")`, 3.0)
	b.expect(`document.querySelector("nav summary").click(); shown("nav a")`, 2.0)
	b.expect(`document.getElementById("o2-2").open = false; document.querySelector("nav a.removed").click(); location.hash + shown("#o2-2 table")`, "#o2-21")

	b.call("Input.dispatchKeyEvent", map[string]any{"type": "keyDown", "key": "/"})
	b.call("Input.insertText", map[string]any{"text": "STOP"})
	b.expect(`[shown(".object"), shown(".owner"), shown("nav a"), shown("tr.match"), document.getElementById("found").value].join()`, "1,1,1,1,1 of 3 objects")

	if n := requests.Load(); n != 2 {
		t.Errorf("two pages made %d requests", n)
	}
}
