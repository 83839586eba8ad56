package pin

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"flate/internal/fetch"
	"flate/internal/manifest"
)

// lockText is version 1 of the format, which every later flate must read.
const lockText = header + `version: 1
pins:
  - kind: git
    url: https://git.example/app
    track: branch main
    usedBy:
      - GitRepository flux-system/app in clusters/prod
    pin:
      name: main
      digest: sha1:3333333333333333333333333333333333333333
      admitted: 2025-01-03T00:00:00Z
    observed: main@sha1:2222222222222222222222222222222222222222
    previous:
      name: main
      digest: sha1:1111111111111111111111111111111111111111
      admitted: 2025-01-01T00:00:00Z
    hold:
      by: alice
      displaced:
        name: main
        digest: sha1:2222222222222222222222222222222222222222
        admitted: 2025-01-02T00:00:00Z
`

var (
	app  = User{"clusters/prod", manifest.GitRepository.Named("flux-system", "app")}
	main = fetch.GitReference("https://git.example/app", fetch.GitRef{Branch: "main"})
)

func commit(digit int) string { return strings.Repeat(string(rune('0'+digit)), 40) }

// upstreamAt stands for a tree with one source, whose branch is at a commit.
func upstreamAt(digit int) Surveyor {
	return func(pins fetch.Answers) (*Survey, error) {
		resolution, pinned := pins[main]
		if !pinned {
			resolution = fetch.Resolution{Name: "main", Digest: "sha1:" + commit(digit)}
		}
		return &Survey{Uses: []Use{{User: app, Reference: main, Resolution: resolution}}, Covers: func(string) bool { return true }}, nil
	}
}

func day(n int) time.Time { return time.Date(2025, 1, n, 0, 0, 0, 0, time.UTC) }

func TestTheFileRecordsWhereEachPinCameFrom(t *testing.T) {
	lock := &Lock{}
	for i, request := range []Request{{}, {Action: Update}, {Action: HoldAt, Names: []string{"app"}, Revision: commit(3), Holder: "alice"}, {Action: Update}, {}} {
		var err error
		request.Now = day(i + 1)
		if lock, _, err = lock.Apply(request, upstreamAt(i+1)); err != nil {
			t.Fatal(err)
		}
	}
	if got := string(lock.Bytes()); got != lockText {
		t.Errorf("got:\n%s", got)
	}
}

// TestAnySequenceOfCommands checks the lock against a model: a pin, the one before it, and what a hold displaced.
func TestAnySequenceOfCommands(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	lock, _, _ := new(Lock).Apply(Request{}, upstreamAt(1))
	pin, previous, displaced := 1, 0, 0
	for step := range 500 {
		upstream, action, wantErr := 1+random.IntN(3), Action(random.IntN(5)), false
		switch {
		case action == Update && displaced == 0 && upstream != pin:
			pin, previous = upstream, pin
		case action == Rollback && displaced == 0 && previous != 0:
			pin, previous = previous, pin
		case action == HoldAt:
			if displaced == 0 {
				displaced = pin
			}
			pin = 9
		case action == Release && displaced != 0:
			pin, displaced = displaced, 0
		default:
			wantErr = action == Rollback || action == Release
		}
		before := lock.Bytes()
		next, _, err := lock.Apply(Request{Action: action, Names: []string{"flux-system/app"}, Revision: commit(9), Now: day(step)}, upstreamAt(upstream))
		if (err != nil) != wantErr || !bytes.Equal(before, lock.Bytes()) {
			t.Fatalf("step %d, action %d: %v", step, action, err)
		}
		if err == nil {
			lock, err = parse(next.Bytes())
		}
		if got := lock.Pins()[main].Digest; got != "sha1:"+commit(pin) {
			t.Fatalf("step %d, action %d: got %s, %v; want commit %d", step, action, got, err, pin)
		}
	}
}

func TestANameForSeveralReferences(t *testing.T) {
	other := fetch.GitReference("https://git.example/other", fetch.GitRef{Branch: "main"})
	survey := func(pins fetch.Answers) (*Survey, error) {
		s, err := upstreamAt(1)(pins)
		s.Uses = append(s.Uses, Use{User: User{"clusters/dev", app.ID}, Reference: other, Resolution: fetch.Resolution{Digest: "sha1:" + commit(2)}})
		return s, err
	}
	hold := func(name string) error {
		_, _, err := new(Lock).Apply(Request{Action: HoldAt, Names: []string{name}, Revision: commit(3)}, survey)
		return err
	}
	if err := hold("app"); err == nil || !strings.Contains(err.Error(), `"git https://git.example/app branch main"`) {
		t.Errorf("the choices are not listed: %v", err)
	}
	if err := errors.Join(hold("git https://git.example/app branch main"), hold("https://git.example/app")); err != nil {
		t.Error(err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(lockText)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{"\ufeff" + lockText, strings.ReplaceAll(lockText, "\n", "\r\n"), string(wide), strings.TrimSpace(lockText), "---\n" + lockText + "---\n",
		strings.ReplaceAll(lockText, "T00:00:00Z", " 01:00:00+01:00")} {
		if lock, err := parse([]byte(text)); err != nil || string(lock.Bytes()) != lockText {
			t.Errorf("%.30q: %v", text, err)
		}
	}
	_, entry, _ := strings.Cut(lockText, "pins:\n")
	for want, text := range map[string]string{
		"it is empty":                      header,
		"merge conflict":                   strings.Replace(lockText, "    pin:", "<<<<<<< HEAD\n    pin:", 1),
		"upgrade flate":                    "version: 2\npins: {}",
		`lacks the line "version: 1"`:      "pins: []",
		"line 6: field trak is not known":  strings.Replace(lockText, "track", "trak", 1),
		"line 4: found character":          strings.ReplaceAll(lockText, "  ", "\t"),
		"repeats an earlier entry":         lockText + entry,
		"more than one YAML document":      lockText + "---\n" + lockText,
		"has a pin without a whole digest": lockText[:strings.Index(lockText, "33333")+5],
		"one of the kinds":                 strings.Replace(lockText, "kind: git", "kind: tree", 1),
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func FuzzLock(f *testing.F) {
	f.Add([]byte(lockText))
	f.Add([]byte("version: 1\npins: [{kind: oci-tags, url: u, track: tags, pin: {items: []}}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		lock, err := parse(data)
		if err != nil {
			return
		}
		if again, err := parse(lock.Bytes()); err != nil || !bytes.Equal(again.Bytes(), lock.Bytes()) {
			t.Errorf("what was written does not read back: %v\n%s", err, lock.Bytes())
		}
		_, _, _ = lock.Apply(Request{Action: Release}, upstreamAt(1))
	})
}
