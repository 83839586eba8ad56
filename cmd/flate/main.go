// Flate renders a Flux repository without a cluster. See "flate --help".
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"flate/internal/cli"
	"flate/internal/cli/process"
	_ "flate/internal/cli/process/collector"
)

func main() {
	env := cli.Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Now: time.Now}
	process.Prepare()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	go func() {
		// A command ends by itself and tidies up, unless it is deep in a library that cannot be stopped.
		<-ctx.Done()
		stop()
		time.Sleep(500 * time.Millisecond)
		os.Exit(cli.ExitInterrupted)
	}()
	os.Exit(cli.Main(ctx, os.Args[1:], env))
}
