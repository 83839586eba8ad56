package versions

import (
	"strings"
	"testing"
)

func TestRanking(t *testing.T) {
	tags := strings.Fields("latest 1.12 v1.2.0 1.10.0+b 1.09.0 1.10.0+a 2.0.0-rc.1")
	for constraint, want := range map[string]string{"1.x": "1.10.0+b 1.10.0+a 1.09.0 v1.2.0", ">=2.0.0-0": "2.0.0-rc.1", "3.x": ""} {
		if got, err := Matching(tags, constraint); strings.Join(got, " ") != want || err != nil {
			t.Errorf("%s: got %v, %v; want %s", constraint, got, err, want)
		}
	}
	if got, _ := Highest(tags, "*"); strings.Join(got, " ") != "1.10.0+b 1.10.0+a" {
		t.Errorf("the highest are %v", got)
	}
	if _, err := Highest(tags, "newest"); err == nil {
		t.Error("a word was taken for a range")
	}
}
