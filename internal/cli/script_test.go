package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"flate/internal/cli/process"
	"flate/internal/hosttest"
)

var update = flag.Bool("update", false, "rewrite the expected files of scripts and the generated docs")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"flate": func() {
		env := Env{Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Now: time.Now}
		process.Prepare()
		os.Exit(Main(context.Background(), os.Args[1:], env))
	}})
}

// scriptCommands holds the commands that scripts have besides testscript's own. A test file adds to it in init.
var scriptCommands = hosttest.Commands()

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/script", UpdateScripts: *update, Cmds: scriptCommands, Setup: setUpScript})
}

// setUpScript gives a script a home, a cache and remote hosts of its own, and the fixtures as $FIXTURES.
func setUpScript(env *testscript.Env) error {
	home := env.T().(testing.TB).TempDir()
	fixtures, err := filepath.Abs("../../fixtures")
	env.Vars = append(env.Vars, "HOME="+home, "XDG_CACHE_HOME="+filepath.Join(home, "cache"), "FIXTURES="+fixtures)
	// With PATH=$ONLY_FLATE, flate finds no other program.
	env.Setenv("ONLY_FLATE", filepath.SplitList(env.Getenv("PATH"))[0])
	return errors.Join(err, hosttest.Setup(env))
}
