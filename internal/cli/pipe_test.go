package cli

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestAClosedPipeChangesNoVerdict(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a closed pipe is an error of another kind there")
	}
	for path, want := range map[string]int{"app": ExitSuccess, "elsewhere": ExitFailures} {
		dir := t.TempDir()
		writeFile(t, dir, "clusters/prod/app.yaml", fmt.Sprintf(appOwner, "app"))
		writeFile(t, dir, path+"/a.yaml", someConfigMap)
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = reader.Close()
		for _, args := range [][]string{{"test"}, {"build", "--keep-going"}, {"get", "ks"}} {
			cmd := exec.Command("flate", append(args, "clusters/prod", "--no-cache")...)
			cmd.Dir, cmd.Stdout = dir, writer
			_ = cmd.Run()
			if got := cmd.ProcessState.ExitCode(); got != want {
				t.Errorf("%v with the files in %s exits with %d, want %d", args, path, got, want)
			}
		}
		_ = writer.Close()
	}
}
