package inputprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A verdict on a time zone may not depend on the machine.

	"github.com/robfig/cron/v3"
)

type schedule struct{ Cron, TimeZone, Window string }

// checkSchedules validates spec.schedule, and reports whether a new provider exports at once:
// if a schedule has no window, or the windows leave no gap of over a minute.
func checkSchedules(schedules []schedule, timeoutAnnotation string) (alwaysOpen bool, err error) {
	timeout, err := time.ParseDuration(timeoutAnnotation)
	if err != nil {
		timeout = 2 * time.Minute
	}
	var opens []func(time.Time) bool
	for i, s := range schedules {
		if strings.Contains(s.Cron, "TZ=") {
			return false, fmt.Errorf("schedule[%d]: put the time zone in timeZone, not in cron", i)
		}
		zone, err := time.LoadLocation(cmp.Or(s.TimeZone, "UTC"))
		if err != nil {
			return false, fmt.Errorf("schedule[%d]: %w", i, err)
		}
		triggers, err := cron.ParseStandard(s.Cron)
		if err != nil {
			return false, fmt.Errorf("schedule[%d]: failed to parse cron spec '%s': %w", i, s.Cron, err)
		}
		window, err := time.ParseDuration(cmp.Or(s.Window, "0s"))
		if err != nil {
			return false, fmt.Errorf("schedule[%d]: %w", i, err)
		}
		if window != 0 && window < 2*timeout {
			return false, fmt.Errorf("schedule[%d]: a non-zero window (%s) must be at least twice the timeout (%s)", i,
				window, timeout)
		}
		opens = append(opens, func(at time.Time) bool {
			if window == 0 {
				return true // rs-schedule-without-window
			}
			next := triggers.Next(at.In(zone).Add(-window))
			return !next.IsZero() && next.Sub(at) <= time.Minute
		})
	}
	// Steps of 59 minutes through a leap year meet every minute of the hour, and every day.
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for at := start; at.Year() == start.Year() && opens != nil; at = at.Add(59 * time.Minute) {
		if !slices.ContainsFunc(opens, func(open func(time.Time) bool) bool { return open(at) }) {
			return false, nil
		}
	}
	return true, nil
}
