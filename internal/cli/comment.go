package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"flate/internal/cli/comment"
	"flate/internal/fetch/transport"
)

func newCommentCommand(env *Env) *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:   "comment FILE",
		Short: "Keep a review as the one comment on a pull or merge request",
		Long: `Post FILE on the request that this job of GitHub Actions or GitLab CI runs for, or update the comment
that an earlier job posted. It needs GITHUB_TOKEN or GITLAB_TOKEN.

An empty FILE makes no comment, and has an earlier one say that there is no change. A job that may not
comment, such as that of a fork, writes GitHub's job summary instead.`,
		Example: `  flate diff -o markdown --output-file review.md
  flate comment review.md`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runComment(cmd.Context(), env, args[0], key) },
	}
	cmd.Flags().StringVar(&key, "key", "", "keep a comment of its own for this `NAME`, such as a cluster of a job matrix")
	return cmd
}

func runComment(ctx context.Context, env *Env, file, key string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var action comment.Action
	thread, err := comment.Find(env.Getenv)
	if err == nil {
		via := transport.New(transport.Policy{})
		defer via.Close()
		action, err = thread.Publish(ctx, via, key, string(text))
	}
	if err == nil {
		env.note("comment %s", action)
	}
	if !errors.Is(err, comment.ErrReadOnly) && !errors.Is(err, comment.ErrNoRequest) {
		return err
	}
	summarized, writeErr := comment.Summarize(env.Getenv, string(text))
	if summarized {
		env.note("%v; the review goes to the job summary", err)
	} else {
		env.note("%v; the review stays in %s", err, file)
	}
	return writeErr
}
