package engine

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"text/template"
	"time"

	"flate/internal/render/templatelimit"
)

// A Seed decides what the random, time and key functions return.
type Seed struct {
	// Identity names the release.
	Identity string
	// Alternate asks for other values throughout. Comparing two renders shows
	// which objects hold them.
	Alternate bool
}

// A seededRandom stands in for chance and the clock. A result depends on the seed, the
// manifest, the function and how often that manifest has called it, so an edit
// elsewhere in a release leaves it alone.
type seededRandom struct {
	seed  Seed
	file  string
	calls map[string]int
	used  bool
}

func (d *seededRandom) enter(file string) {
	d.file = file
	clear(d.calls)
}

func (d *seededRandom) source(function string) *rand.ChaCha8 {
	if d.calls == nil {
		d.calls = map[string]int{}
	}
	d.calls[function]++
	d.used = true
	return rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%#v %q %s %d", d.seed, d.file, function, d.calls[function])))
}

func (d *seededRandom) bytes(function string, n int) []byte {
	b := make([]byte, n)
	_, _ = d.source(function).Read(b) // never fails
	return b
}

func (d *seededRandom) now() time.Time {
	d.used = true
	if d.seed.Alternate {
		return time.Date(2026, time.August, 18, 13, 31, 47, 123456789, time.UTC)
	}
	return time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
}

const (
	digits  = "0123456789"
	letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

func (d *seededRandom) funcs() template.FuncMap {
	dateInZone := func(layout string, date any, zone string) string {
		location, err := time.LoadLocation(zone)
		if err != nil || location == time.Local { // controllers run in UTC
			location = time.UTC
		}
		return d.instant(date).In(location).Format(layout)
	}
	return template.FuncMap{
		"randAlphaNum": d.text("randAlphaNum", letters+digits),
		"randAlpha":    d.text("randAlpha", letters),
		"randNumeric":  d.text("randNumeric", digits),
		"randAscii":    d.text("randAscii", letters+digits+" !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"),
		"randInt":      func(low, high int) int { return low + rand.New(d.source("randInt")).IntN(high-low) },
		"randBytes":    d.randBytes,
		"uuidv4":       d.uuid,
		"shuffle":      d.shuffle,
		"bcrypt":       d.bcrypt,
		"htpasswd":     d.htpasswd,
		"encryptAES":   d.encryptAES,

		"now":            d.now,
		"ago":            func(date any) string { return d.now().Sub(d.instant(date)).Round(time.Second).String() },
		"durationRound":  d.durationRound,
		"dateInZone":     dateInZone,
		"date_in_zone":   dateInZone,
		"date":           func(layout string, date any) string { return dateInZone(layout, date, "") },
		"htmlDate":       func(date any) string { return dateInZone(time.DateOnly, date, "") },
		"htmlDateInZone": func(date any, zone string) string { return dateInZone(time.DateOnly, date, zone) },
		"mustToDate":     parseUTC,
		"toDate":         func(layout, text string) time.Time { t, _ := parseUTC(layout, text); return t },

		"genPrivateKey":            d.genPrivateKey,
		"genCA":                    d.genCA,
		"genCAWithKey":             d.genCAWithKey,
		"genSelfSignedCert":        d.genSelfSignedCert,
		"genSelfSignedCertWithKey": d.genSelfSignedCertWithKey,
		"genSignedCert":            d.genSignedCert,
		"genSignedCertWithKey":     d.genSignedCertWithKey,
		"buildCustomCert":          buildCustomCert,
	}
}

func parseUTC(layout, text string) (time.Time, error) {
	return time.ParseInLocation(layout, text, time.UTC)
}

// instant reads a date as sprig does: what is no time or number means now.
func (d *seededRandom) instant(date any) time.Time {
	switch date := date.(type) {
	case time.Time:
		return date
	case *time.Time:
		return *date
	case int64:
		return time.Unix(date, 0)
	case int32:
		return time.Unix(int64(date), 0)
	case int:
		return time.Unix(int64(date), 0)
	}
	return d.now()
}

func (d *seededRandom) durationRound(v any) string {
	if t, ok := v.(time.Time); ok {
		v = int64(d.now().Sub(t))
	}
	return sprigFuncs()["durationRound"].(func(any) string)(v)
}

func (d *seededRandom) text(function, alphabet string) func(int) (string, error) {
	return func(length int) (string, error) {
		if err := templatelimit.CheckText(length); err != nil {
			return "", err
		}
		r := rand.New(d.source(function))
		b := make([]byte, max(length, 0))
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(b), nil
	}
}

func (d *seededRandom) randBytes(n int) (string, error) {
	if err := templatelimit.CheckText(n); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(d.bytes("randBytes", n)), nil
}

func (d *seededRandom) uuid() string {
	b := d.bytes("uuidv4", 16)
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func (d *seededRandom) shuffle(s string) string {
	runes := []rune(s)
	rand.New(d.source("shuffle")).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
	return string(runes)
}

// bcrypt has the shape of a hash and changes with the password, but verifies none.
func (d *seededRandom) bcrypt(password string) string {
	salt := d.bytes("bcrypt", 16)
	sum := sha256.Sum256(append(salt, password...))
	encoding := base64.NewEncoding("./" + letters + digits).WithPadding(base64.NoPadding)
	return "$2a$10$" + encoding.EncodeToString(salt) + encoding.EncodeToString(sum[:23])
}

func (d *seededRandom) htpasswd(user, password string) string {
	if strings.Contains(user, ":") {
		return "invalid username: " + user
	}
	return user + ":" + d.bcrypt(password)
}

// encryptAES writes what sprig's decryptAES reads: the IV, then padded AES-256-CBC.
func (d *seededRandom) encryptAES(password, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	var key [32]byte
	copy(key[:], password)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	out := append(d.bytes("encryptAES", aes.BlockSize), text...)
	out = append(out, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, out[:aes.BlockSize]).CryptBlocks(out[aes.BlockSize:], out[aes.BlockSize:])
	return base64.StdEncoding.EncodeToString(out), nil
}
