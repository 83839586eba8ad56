package sops

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/manifest/placeholder"
	"flate/internal/trouble"
)

const fixtures = "../../../fixtures/sops"

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(fixtures, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func clusterKeys(key string) Keys { return Keys{}.With(map[string]string{"test.agekey": key}) }

// plainFiles holds what sops was given to encrypt, as it prints it again, and one value of each.
var plainFiles = map[string][2]string{
	"app.env":     {"TOKEN=battery-staple\n# comment\nEMPTY=\n", "battery-staple"},
	"app.ini":     {"[db]\npassword = tr0ub4dor\n", "tr0ub4dor"},
	"app.json":    {"{\n\t\"token\": \"json-secret\",\n\t\"count\": 3,\n\t\"list\": [\n\t\ttrue,\n\t\t1.5\n\t]\n}\n", "json-secret"},
	"values.yaml": {"replicas: 2\nauth:\n    # comment\n    password: values-secret\n    hosts:\n        - a.example\n", "values-secret"},
	"blob.txt":    {"any text\nof two lines\n", "any text\nof two lines\n"},
}

func TestFilesOfEveryFormat(t *testing.T) {
	keys := clusterKeys(fixture(t, "key.txt"))
	for name, want := range plainFiles {
		sealed := []byte(fixture(t, name))
		plain, secrets, err := keys.File(t.Context(), name, FormatOf(name), sealed)
		if string(plain) != want[0] || !slices.Contains(secrets, want[1]) || err != nil {
			t.Errorf("%s gives %q, the secrets %q, %v", name, plain, secrets, err)
		}
		plain, secrets, err = Keys{}.File(t.Context(), name, FormatOf(name), sealed)
		if text := string(plain); !placeholder.In(text) || strings.Contains(text, "ENC[") || strings.Contains(text, "sops") || len(secrets) > 0 || err != nil {
			t.Errorf("without a key %s gives %q, the secrets %q, %v", name, plain, secrets, err)
		}
	}
}

func open(t *testing.T, keys Keys, text string) (map[string]string, error) {
	t.Helper()
	o := manifesttest.One(t, text)
	content := o.Copy()
	_, err := keys.Object(t.Context(), o.ID, content)
	return manifest.Strings(content, "stringData"), err
}

func TestWhatTheClusterCouldNotOpenFails(t *testing.T) {
	stranger, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	secret := fixture(t, "secret.yaml")
	if _, err := open(t, clusterKeys(stranger.String()), secret); !errors.Is(err, ErrNoKey) {
		t.Errorf("another key gives %v", err)
	}
	if data, err := open(t, clusterKeys("a stand-in"), secret); err != nil || !placeholder.Is(data["PASSWORD"]) {
		t.Errorf("a stand-in for the key gives %v, %v", data, err)
	}
	if _, err := open(t, clusterKeys(fixture(t, "key.txt")), strings.Replace(secret, "PORT:", "MOVED:", 1)); err == nil || !strings.Contains(err.Error(), "stringData.MOVED") {
		t.Errorf("a renamed value gives %v", err)
	}
}

func userKeys(t *testing.T, env map[string]string) (Keys, error) {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", env["PATH"])
	return UserKeys(func(name string) string { return env[name] })
}

func TestUserKeys(t *testing.T) {
	for name, value := range map[string]string{"SOPS_AGE_KEY": fixture(t, "key.txt"), "SOPS_AGE_KEY_FILE": filepath.Join(fixtures, "key.txt")} {
		keys, err := userKeys(t, map[string]string{name: value})
		if data, _ := open(t, keys, fixture(t, "secret.yaml")); err != nil || data["PASSWORD"] != "correct-horse" {
			t.Errorf("%s gives %v, %v", name, data, err)
		}
	}
	if _, err := userKeys(t, map[string]string{"SOPS_AGE_KEY": "AGE-SECRET-KEY-1TYPO"}); err == nil || strings.Contains(err.Error(), "TYPO") {
		t.Errorf("a malformed key gives %v", err)
	}
}

func TestOtherKeysGoThroughTheProgram(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for sops is a shell script")
	}
	dir := t.TempDir()
	const program = "#!/bin/sh\ncase \"$*\" in *decrypt*) echo '{\"stringData\": {\"PASSWORD\": \"from-kms\"}}';; *) exit 1;; esac\n"
	if err := os.WriteFile(filepath.Join(dir, "sops"), []byte(program), 0o755); err != nil {
		t.Fatal(err)
	}
	keys, err := userKeys(t, map[string]string{"PATH": dir})
	if err != nil {
		t.Fatal(err)
	}
	o := manifesttest.One(t, fixture(t, "secret.yaml"))
	content := o.Copy()
	if secrets, err := keys.Object(t.Context(), o.ID, content); err != nil || manifest.Strings(content, "stringData")["PASSWORD"] != "from-kms" || !slices.Contains(secrets, "from-kms") {
		t.Errorf("got %v, the secrets %q, %v", content, secrets, err)
	}
}

func TestAFailureOfTheProgramIsNoVerdict(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for sops is a shell script")
	}
	program := filepath.Join(t.TempDir(), "sops")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho the login has expired >&2; exit 128\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	ctx, met := trouble.Watch(t.Context())
	_, _, err := Keys{program: program}.File(ctx, "app.env", Dotenv, []byte(fixture(t, "app.env")))
	if !trouble.Is(err) || met.Err() == nil || !strings.Contains(err.Error(), "the login has expired") {
		t.Errorf("got %v, and noted %v", err, met.Err())
	}
}

func TestMistakesShowWithoutTheKey(t *testing.T) {
	secret := fixture(t, "secret.yaml")
	var inClear *ClearValueError
	for field, text := range map[string]string{
		"stringData.USER": strings.Replace(secret, "stringData:", "stringData:\n    USER: admin", 1),
		"apiVersion":      strings.Replace(secret, "encrypted_regex:", "no_rule:", 1),
	} {
		if _, err := open(t, Keys{}, text); !errors.As(err, &inClear) || inClear.Field != field {
			t.Errorf("got %v, want a complaint about %s", err, field)
		}
	}
	if _, _, err := (Keys{}).File(t.Context(), "a", Dotenv, []byte("A=b\n"+fixture(t, "app.env"))); !errors.As(err, &inClear) {
		t.Errorf("a line in the clear gives %v", err)
	}

	content := manifesttest.One(t, strings.Replace(secret, "type:str]", "type:int]", 1)).Copy()
	if _, err := (Keys{}).Object(t.Context(), manifest.Secret.Named("a", "b"), content); err != nil {
		t.Fatal(err)
	}
	if data := manifest.Field[map[string]any](content, "stringData"); len(manifest.Strings(data)) != len(data)-1 {
		t.Errorf("a number under stringData does not stay one: %v", data)
	}

	content = map[string]any{"data": map[string]any{"config": base64.StdEncoding.EncodeToString([]byte(fixture(t, "values.yaml")))}}
	if _, err := (Keys{}).Object(t.Context(), manifest.Secret.Named("a", "b"), content); !errors.As(err, new(*FormatError)) {
		t.Errorf("a YAML file under a key without its extension gives %v", err)
	}
}

func TestFilesArePrintedAsTheProgramPrintsThem(t *testing.T) {
	program, err := exec.LookPath("sops")
	if err != nil {
		t.Skip("needs the sops program")
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("SOPS_AGE_KEY", identity.String())
	for text, formats := range map[string][]Format{
		"# top\n\na: 'yes' # beside\n# above\nb: [1, 1.5, true, null, '']\nlist:\n  # first\n  - x\n  # second\n  - k: v\n  # last\n" +
			"keep_unencrypted: {a: 1}\nday: 2024-01-02T03:04:05Z\ntext: |\n  one\n  two\nmap:\n  # inside\n  k: '0755'\n  # below\n# end\n": {YAML, JSON},
		"a: 1\n---\nb: false\n":                                    {YAML},
		"# one\nuser: a\nratio: 2.5\nn: 3\nf: false\n":             {YAML, Dotenv},
		`{"a": "<&>", "b": [{}, [], 10], "c": null}`:               {JSON, YAML},
		"# one\nA=b c\nEMPTY=\nLINES=a\\nb\n# end\n":               {Dotenv, JSON, YAML},
		"top = 1\n; about\n[db]\nuser = a\n; why\nlong_name = b\n": {INI, JSON},
		"any\ntext": {Binary, YAML, JSON},
	} {
		from := formats[0]
		command := exec.CommandContext(t.Context(), program, "--encrypt", "--age", identity.Recipient().String(),
			"--input-type", string(from), "--output-type", string(from), "/dev/stdin")
		command.Stdin = strings.NewReader(text)
		encrypted, err := command.Output()
		if err != nil {
			t.Fatal(text, err)
		}
		for _, to := range formats {
			want, _, wantErr := Keys{program: program}.byProgram(t.Context(), encrypted, from, to)
			got, _, err := clusterKeys(identity.String()).convert(t.Context(), "a", encrypted, from, to)
			if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil || wantErr != nil {
				t.Errorf("%s as %s: %v, %v (-sops +flate):\n%s", from, to, wantErr, err, diff)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	for name := range plainFiles {
		f.Add(name, fixture(f, name))
	}
	keys := clusterKeys(fixture(f, "key.txt"))
	f.Fuzz(func(t *testing.T, name, text string) {
		_, _, _ = keys.File(t.Context(), name, FormatOf(name), []byte(text))
		if _, secrets, _ := (Keys{}).File(t.Context(), name, FormatOf(name), []byte(text)); len(secrets) > 0 {
			t.Errorf("no key has revealed %q", secrets)
		}
	})
}

func TestARuleAboutCommentsInAnObjectThatHasLostThem(t *testing.T) {
	const sealed = "ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]"
	for _, rule := range []string{"encrypted_comment_regex", "unencrypted_comment_regex"} {
		open := func(keys Keys) (string, error) {
			content := map[string]any{"plain": "a", "hidden": sealed, "sops": map[string]any{"mac": sealed, rule: "sops"}}
			_, err := keys.Object(t.Context(), manifest.ID{}, content)
			return fmt.Sprint(content), err
		}
		if got, err := open(Keys{}); err == nil && !strings.Contains(got, Ciphertext) {
			t.Errorf("%s: an older Flux opens it: %s", rule, got)
		}
		got, err := open(Keys{}.WithoutComments())
		if err != nil || strings.Contains(got, Ciphertext) || !strings.Contains(got, "plain:a") {
			t.Errorf("%s: got %s, %v", rule, got, err)
		}
	}
}
