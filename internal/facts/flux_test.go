package facts

import "testing"

func TestAFeatureHoldsFromItsReleaseOn(t *testing.T) {
	for _, c := range []struct {
		feature         Feature
		without, within string
	}{
		{Helm42, "2.8.7", "2.8"},
		{MergedImages, "2.9.3", "2.10.0"},
		{CreateLeavesCRDs, "2.9.5", "2.9.6"},
		{CreateLeavesCRDs, "2.9", "2.10"},
		{EarlyCSIDrivers, "2.10.1", "2.40.0"},
	} {
		for version, want := range map[string]bool{c.without: false, c.within: true} {
			f, err := New(version, "")
			if err != nil || f.Has(c.feature) != want {
				t.Errorf("Flux %s, feature %b: want %v; %v", version, c.feature, want, err)
			}
		}
	}
}
