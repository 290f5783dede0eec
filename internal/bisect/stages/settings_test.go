package stages

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/bisect"
)

func option(n int) string { return fmt.Sprintf("OPT_%d=new", n) }

func (w *world) withFlags(count int) *world {
	for n := range count {
		w.history.Settings = append(w.history.Settings, Setting{Label: option(n), Name: fmt.Sprint("OPT_", n), Before: new("old"), After: new("new")})
	}
	return w
}

func (w *world) withImages(count int) *world {
	for n := 1; n <= count; n++ {
		w.history.Settings = append(w.history.Settings, Setting{Label: fmt.Sprint("IMAGE=", n), Name: "IMAGE", Before: new(fmt.Sprint(n - 1)), After: new(fmt.Sprint(n))})
	}
	return w
}

func imageFrom(first int) func(tree) bool {
	return func(t tree) bool {
		for held := range t {
			if n := 0; strings.HasPrefix(held, "IMAGE=") {
				_, _ = fmt.Sscanf(held, "IMAGE=%d", &n)
				return n >= first
			}
		}
		return false
	}
}

func TestSettingsAreSuspects(t *testing.T) {
	metric := Settings{Settings: bisect.Settings{Kind: bisect.Metric}}
	for name, c := range map[string]struct {
		world    *world
		settings Settings
		want     []string
		verified bool
		mostRuns int
		note     string
	}{
		"one of twenty":       {newWorld(0).withFlags(20).slows(map[string]float64{option(13): 1.3}), metric, []string{option(13)}, true, 22, ""},
		"a setting, not code": {newWorld(5000).withFlags(3).breaks(option(1)), Settings{}, []string{option(1)}, true, 15, ""},
		"the code":            {newWorld(50).withFlags(5).breaks(m(31)), Settings{}, []string{m(31)}, true, 18, ""},
		"each":                {newWorld(50).withFlags(5).slows(map[string]float64{m(20): 1.6, option(2): 1.3}), metric, []string{m(20), option(2)}, true, 50, ""},
		"one behind another":  {newWorld(0).withFlags(9).breaks(option(2), option(6)), Settings{}, []string{option(2), option(6)}, true, 36, ""},
		"only together": {newWorld(50).withFlags(5).failsIf(func(t tree) bool { return t[m(9)] && t[option(3)] }), Settings{},
			[]string{option(3)}, true, 18, "it takes a later commit too"},
		"a value": {newWorld(0).withImages(48).failsIf(imageFrom(29)), Settings{}, []string{"IMAGE=29"}, false, 14, ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := c.world.play(t, c.settings, 1)
			var named []string
			for _, culprit := range result.Culprits {
				named = append(named, culprit.Suspects...)
				if isSetting := strings.Contains(culprit.Suspects[0], "="); isSetting != (culprit.Setting != nil) {
					t.Errorf("%s has the setting %v", culprit.Suspects, culprit.Setting)
				}
				if verified := culprit.Verified != nil && *culprit.Verified; verified != c.verified {
					t.Errorf("%s is verified: %t", culprit.Suspects, verified)
				}
			}
			if !slices.Equal(named, c.want) || result.spent > c.mostRuns {
				t.Errorf("named %v in %d runs, want %v in at most %d", named, result.spent, c.want, c.mostRuns)
			}
			if notes := strings.Join(result.Notes, " "); strings.Contains(notes, "later commit too") != (c.note != "") {
				t.Errorf("the notes are %q", notes)
			}
		})
	}
}

func TestUntestableValuesWidenTheSetting(t *testing.T) {
	w := newWorld(0).withImages(30).failsIf(imageFrom(12))
	w.evidence.Skipped = []string{"IMAGE=11", "IMAGE=12"}
	got := w.play(t, Settings{}, 1).Culprits[0].Setting
	if got == nil || *got.Before != "10" || *got.After != "13" {
		t.Errorf("the setting is %+v, want from 10 to 13", got)
	}
}
