package templatelimit

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// Each limit is also met through a chart, in the tests of the Helm engine.

type thing struct{}

func (thing) Get(n int) string { return strings.Repeat("x", n) }
func (thing) YAML() string     { return "yaml" }

var data = map[string]any{"thing": thing{}, "list": []any{1, "a"}, "Format": "text", "map": map[string]any{"a": map[string]any{"b": 1}}}

func limited(m *Meter, text string, extra template.FuncMap) (string, error) {
	funcs := Bound(sprigFuncs())
	if err := m.Admit(SizeOf(text, "{{", "}}")); err != nil {
		return "", err
	}
	t, err := template.New("t").Funcs(m.FuncsIn(text, funcs)).Funcs(extra).Parse(text)
	if err != nil {
		return "", err
	}
	for _, defined := range t.Templates() {
		if err := Instrument(defined.Tree, funcs, nil); err != nil {
			return "", err
		}
	}
	return m.Execute(t, data)
}

func FuzzLimitsChangeNoResult(f *testing.F) {
	for _, text := range []string{
		`{{ .thing.Get 3 | upper }} {{ 2 | $.thing.Get }} {{ list .thing.YAML (.thing).YAML }} {{ with .thing }}{{ .YAML }}{{ end }} {{ .Format }} {{ .map.Format }}`,
		`{{ define "a" }}{{ . }}{{ end }}{{ range .list }}{{ if eq . $.list }}{{ break }}{{ end }}{{ template "a" . }}{{ end }}`,
		`{{ regexSplit "a" "bacad" -1 }} {{ regexFindAll "." "abc" 2 }} {{ splitn "," 2 "a,b,c" }} {{ fromJson "[1]" }} {{ mustFromJson "{}" }} {{ fromJson "" }}`,
		`{{ $d := dict "a" 1 "b" }}{{ set $d "c" (tuple) }} {{ merge $d .map }} {{ until 3 }} {{ nindent 2 "a" }} {{ printf "%5d" 1 }}`,
		strings.Repeat("{{ if 1 }}", 20) + "{{ range 5000 }}{{ continue }}{{ end }}x" + strings.Repeat("{{ end }}", 20),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := limited(NewMeter(t.Context()), text, nil)
		again, _ := limited(NewMeter(t.Context()), text, nil)
		if errors.Is(err, ErrLimit) || got != again {
			t.Skip("it cannot be compared")
		}
		var want strings.Builder
		plain, plainErr := template.New("t").Funcs(sprigFuncs()).Parse(text)
		if plainErr == nil {
			plainErr = plain.Execute(&want, data)
		}
		if (err == nil) != (plainErr == nil) || err == nil && got != want.String() {
			t.Errorf("got %q, %v\nwant %q, %v", got, err, &want, plainErr)
		}
	})
}

func TestOnlyWhatIsKeptCountsAsMemory(t *testing.T) {
	for turn, want := range map[string]error{
		`$l = list (repeat 9999999 "x")`:      nil,
		`$l = list $l (repeat 9999999 "x")`:   ErrMemoryLimit,
		`$l = list $l ($.thing.Get 9999999)`:  ErrMemoryLimit,
		`$l = dict "l" $l "n" (until 999999)`: ErrMemoryLimit,
	} {
		runtime.GC()
		if _, err := limited(NewMeter(t.Context()), `{{ $l := list }}{{ range 99 }}{{ `+turn+` }}{{ end }}`, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", turn, err, want)
		}
	}
}

func TestTimeRunsOut(t *testing.T) {
	for _, text := range []string{`{{ range 1000 }}{{ take "1s" }}{{ end }}`, `{{ take "1h" }}{{ upper "a" }}{{ take "never" }}`} {
		synctest.Test(t, func(t *testing.T) { // the clock is not the real one
			start, extra := time.Now(), template.FuncMap{"take": func(text string) string {
				d, err := time.ParseDuration(text)
				if time.Sleep(d); err != nil {
					t.Error("the template went on after it was given up")
				}
				return ""
			}}
			if _, err := limited(NewMeter(t.Context()), text, extra); !errors.Is(err, ErrTimeLimit) || time.Since(start) > maxTime+grace {
				t.Errorf("%s: %v after %v", text, err, time.Since(start))
			}
			time.Sleep(2 * time.Hour)
		})
	}
}

// sprigFuncs are those that reach neither the clock, the environment nor the network.
func sprigFuncs() template.FuncMap { return sprig.HermeticTxtFuncMap() }
