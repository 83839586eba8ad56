#!/usr/bin/env bash
# The main step of action.yml: test, diff and comment. It fails for what the change brings, once the comment is posted.
set -eo pipefail

# Only git and the comment get the token, and nothing that the pull request names gets the runner's logins.
token=$INPUT_TOKEN
unset INPUT_TOKEN
if [[ $FROM_FORK == true ]]; then
  export FLATE_ANONYMOUS=true
fi
read -rd '' -a args <<<"$INPUT_ARGS" || true
read -rd '' -a diff_args <<<"$INPUT_DIFF_ARGS" || true
args+=(--path "$INPUT_PATH")
[[ -z $INPUT_KYVERNO ]] || args+=(--kyverno)

# shellcheck source=bot/baseline.sh
. "$(dirname "${BASH_SOURCE[0]}")/baseline.sh"

work=$(mktemp -d "$RUNNER_TEMP/flate-review.XXXXXX")
review=$work/review.md
echo "file=$review" >>"$GITHUB_OUTPUT"

tested=0 compared=0
[[ $base != HEAD ]] || commit= # a first commit is all new
flate test -o github --base "${commit:-}" "${args[@]}" || tested=$?

pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$pause"
flate diff --only-new -o markdown --output-file "$work/diff.md" --base "$base" "${args[@]}" "${diff_args[@]}" 2>&1 || compared=$?

log="[the log]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)"
{
  ((tested == 0)) || printf '**flate test failed:** see %s.\n\n' "$log"
  ((compared < 2)) || printf '**flate diff could not finish:** see %s.\n\n' "$log"
  [[ ! -e $work/diff.md ]] || cat "$work/diff.md"
} >"$review"

commented=0
GITHUB_TOKEN=$token flate comment --key "$INPUT_KEY" "$review" 2>&1 || commented=$?
echo "::$pause::"
exit $((tested ? tested : compared ? compared : commented))
