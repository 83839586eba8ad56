package terminal

import "testing"

func TestTextCannotSteer(t *testing.T) {
	const hostile = "a\x1b[2J\r\u202eb\n\tc"
	if got, want := Text(hostile), `a\u001b[2J\u000d\u202eb`+"\n\tc"; got != want {
		t.Errorf("Text = %q, want %q", got, want)
	}
	if got, want := Line(hostile), `a\u001b[2J\u000d\u202eb  c`; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
}

func TestCutCountsCharacters(t *testing.T) {
	if got := Cut("äöüß", 4) + Cut("äöüßé", 4); got != "äöüßäöü…" {
		t.Errorf("got %q", got)
	}
}
