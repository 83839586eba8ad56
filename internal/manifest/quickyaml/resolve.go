package quickyaml

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A class is the type that go-yaml gives to an unquoted scalar.
type class uint8

const (
	classString class = iota
	classNull
	classTrue
	classFalse
	classInt
	classFloat
	classTime
	classExotic // no string, and left to the library: .inf, .nan, unsigned 64-bit numbers
	classUnsure // may or may not be a string
)

// classify resolves an unquoted scalar. With oldBools, the words of YAML 1.1
// (yes, off, n) are booleans.
func classify(s string, oldBools bool) (c class, i int64, f float64) {
	if s == "" {
		return classNull, 0, 0
	}
	switch first := s[0]; {
	case first >= '0' && first <= '9', first == '-', first == '+', first == '.':
		return classifyNumber(s)
	case len(s) > len("false"):
		return classString, 0, 0
	}
	switch s {
	case "~", "null", "Null", "NULL":
		c = classNull
	case "true", "True", "TRUE":
		c = classTrue
	case "false", "False", "FALSE":
		c = classFalse
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		if oldBools {
			c = classTrue
		}
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		if oldBools {
			c = classFalse
		}
	case "<<":
		c = classUnsure
	}
	return c, 0, 0
}

func classifyNumber(s string) (class, int64, float64) {
	switch s {
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF", "-.inf", "-.Inf", "-.INF":
		return classExotic, 0, 0
	}
	if s[0] == '.' {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return classFloat, 0, f
		}
		return classString, 0, 0
	}
	if isTimestamp(s) {
		return classTime, 0, 0
	}
	for i := range len(s) {
		if strings.IndexByte("0123456789+-._abcdefABCDEFxXoO", s[i]) < 0 {
			return classString, 0, 0
		}
	}
	digits := strings.ReplaceAll(s, "_", "")
	if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return classInt, i, 0
	}
	if _, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return classExotic, 0, 0
	}
	if !strings.ContainsAny(digits, "xX") { // Go's hexadecimal floats are not YAML's
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return classFloat, 0, f
		}
	}
	rest := strings.TrimPrefix(digits, "-")
	if len(rest) > 2 && (rest[:2] == "0b" || rest[:2] == "0o") && (rest[2] == '-' || rest[2] == '+') {
		return classUnsure, 0, 0
	}
	return classString, 0, 0
}

func isTimestamp(s string) bool {
	if len(s) < len("2000-1-1") || s[4] != '-' || leadingDigits(s) != 4 {
		return false
	}
	for _, layout := range [...]string{"2006-1-2", "2006-1-2 15:4:5.999999999", "2006-1-2T15:4:5.999999999Z07:00",
		"2006-1-2t15:4:5.999999999Z07:00"} {
		if _, err := time.Parse(layout, s); err == nil {
			return true
		}
	}
	return false
}

// isSexagesimal recognises YAML 1.1's 1:30:00, which go-yaml reads as a string
// but quotes when it writes.
func isSexagesimal(s string) bool {
	if s[0] == '+' || s[0] == '-' {
		s = s[1:]
	}
	if leadingDigits(s) == 0 {
		return false
	}
	s = strings.TrimLeft(s, "0123456789_")
	groups := 0
	for ; strings.HasPrefix(s, ":"); groups++ {
		n := leadingDigits(s[1:])
		if n == 0 || n > 2 || n == 2 && s[1] > '5' {
			return false
		}
		s = s[1+n:]
	}
	if fraction, ok := strings.CutPrefix(s, "."); ok {
		s = strings.TrimLeft(fraction, "0123456789_")
	}
	return groups > 0 && s == ""
}

func leadingDigits(s string) int {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// exactLimit bounds the whole numbers that a float64, and JSON after it, keep
// exactly.
const exactLimit = 1 << 53

// wholeNumber reports whether JSON writes f as an integer that reads back as
// the same one.
func wholeNumber(f float64) bool {
	return f == math.Trunc(f) && math.Abs(f) < exactLimit && (f != 0 || !math.Signbit(f))
}

// fraction reports whether f is a finite number that is not whole.
func fraction(f float64) bool { return !math.IsNaN(f) && f != math.Trunc(f) }
