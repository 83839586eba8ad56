package engine

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// durationFuncs returns the functions of Helm 4.3. All but mustToDuration take what is no duration for zero.
func durationFuncs() template.FuncMap {
	return template.FuncMap{
		"mustToDuration":       toDuration,
		"durationNanoseconds":  ofDuration(time.Duration.Nanoseconds),
		"durationMicroseconds": ofDuration(time.Duration.Microseconds),
		"durationMilliseconds": ofDuration(time.Duration.Milliseconds),
		"durationSeconds":      ofDuration(time.Duration.Seconds),
		"durationMinutes":      ofDuration(time.Duration.Minutes),
		"durationHours":        ofDuration(time.Duration.Hours),
		"durationDays":         ofDuration(func(d time.Duration) float64 { return d.Hours() / 24 }),
		"durationWeeks":        ofDuration(func(d time.Duration) float64 { return d.Hours() / 24 / 7 }),
		"durationRoundTo":      func(v, unit any) time.Duration { return orZero(v).Round(orZero(unit)) },
		"durationTruncateTo":   func(v, unit any) time.Duration { return orZero(v).Truncate(orZero(unit)) },
	}
}

func ofDuration[T any](convert func(time.Duration) T) func(any) T {
	return func(v any) T { return convert(orZero(v)) }
}

func orZero(v any) time.Duration {
	d, _ := toDuration(v)
	return d
}

// toDuration reads Go's notation, or a number of seconds.
func toDuration(v any) (time.Duration, error) {
	if d, ok := v.(time.Duration); ok {
		return d, nil
	}
	seconds, value := math.NaN(), reflect.ValueOf(v)
	switch {
	case value.Kind() == reflect.String:
		text := strings.TrimSpace(value.String())
		if d, err := time.ParseDuration(text); err == nil {
			return d, nil
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			seconds = number
		}
	case value.CanInt():
		seconds = float64(value.Int())
	case value.CanUint():
		seconds = float64(value.Uint())
	case value.CanFloat():
		seconds = value.Float()
	}
	nanoseconds := seconds * float64(time.Second)
	if math.IsNaN(seconds) || math.Abs(nanoseconds) > math.MaxInt64 {
		return 0, fmt.Errorf("could not parse duration %q", fmt.Sprint(v))
	}
	if value.CanInt() || value.CanUint() {
		return time.Duration(seconds) * time.Second, nil
	}
	return time.Duration(nanoseconds), nil
}
