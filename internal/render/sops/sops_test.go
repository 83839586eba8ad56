package sops

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"flate/internal/manifest"
	"flate/internal/manifest/manifesttest"
	"flate/internal/manifest/placeholder"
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
		plain, secrets, err := keys.File(name, sealed)
		if string(plain) != want[0] || !slices.Contains(secrets, want[1]) || err != nil {
			t.Errorf("%s gives %q, the secrets %q, %v", name, plain, secrets, err)
		}
		plain, secrets, err = Keys{}.File(name, sealed)
		if text := string(plain); !placeholder.In(text) || strings.Contains(text, "ENC[") || strings.Contains(text, "sops") || len(secrets) > 0 || err != nil {
			t.Errorf("without a key %s gives %q, the secrets %q, %v", name, plain, secrets, err)
		}
	}
}

func open(t *testing.T, keys Keys, text string) (map[string]string, error) {
	t.Helper()
	o := manifesttest.One(t, text)
	content := o.Copy()
	_, err := keys.Object(o.ID, content)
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
	if secrets, err := keys.Object(o.ID, content); err != nil || manifest.Strings(content, "stringData")["PASSWORD"] != "from-kms" || !slices.Contains(secrets, "from-kms") {
		t.Errorf("got %v, the secrets %q, %v", content, secrets, err)
	}
}

func FuzzFile(f *testing.F) {
	for name := range plainFiles {
		f.Add(name, fixture(f, name))
	}
	keys := clusterKeys(fixture(f, "key.txt"))
	f.Fuzz(func(t *testing.T, name, text string) {
		_, _, _ = keys.File(name, []byte(text))
		if _, secrets, _ := (Keys{}).File(name, []byte(text)); len(secrets) > 0 {
			t.Errorf("no key has revealed %q", secrets)
		}
	})
}
