# Sourced by review.sh. It sets $base to what flate diff compares with and $commit to its commit, and fetches what the checkout lacks of it.
# Nothing here fails the step: flate says what is still missing.
# shellcheck shell=bash disable=SC2154

# In a container job another user owns the files.
repo() { GIT_TERMINAL_PROMPT=0 git -C "${INPUT_PATH:-.}" -c 'safe.directory=*' "$@"; }

# commit_of REVISION prints a commit that is on disk. A partial clone would otherwise fetch it with all its history.
commit_of() { repo -c protocol.allow=never rev-parse --quiet --verify --end-of-options "$1^{commit}" 2>/dev/null; }

# fetch FLAG... reads what to fetch from stdin. If the checkout has kept no login, it uses the token.
fetch() {
  local wanted login
  wanted=$(cat)
  local command=(-c fetch.negotiationAlgorithm=noop fetch --quiet --no-tags --no-recurse-submodules --stdin "$@" origin)
  repo "${command[@]}" <<<"$wanted" 2>/dev/null && return
  login=$(printf 'x-access-token:%s' "$token" | base64 | tr -d '\n')
  LOGIN="Authorization: Basic $login" repo --config-env "http.$GITHUB_SERVER_URL/.extraheader=LOGIN" "${command[@]}" <<<"$wanted"
}

# GitHub checks out a pull request as one merge commit, whose first parent is what it is merged into.
base=$INPUT_BASE
if [[ -z $base && $GITHUB_EVENT_NAME != pull_request_target && $(commit_of HEAD) == "$GITHUB_SHA" ]]; then
  base=$(repo cat-file commit HEAD | sed -n '/^$/q; /^parent /{s///p;q;}')
  base=${base:-HEAD}
fi

if [[ -z $base ]]; then
  commit=$(repo merge-base HEAD "origin/$GITHUB_BASE_REF" 2>/dev/null) || true
elif ! commit=$(commit_of "$base" || commit_of "origin/$base"); then
  depth=()
  [[ $(repo rev-parse --is-shallow-repository) != true ]] || depth=(--depth=1)
  if fetch "${depth[@]}" <<<"${base#origin/}"; then
    commit=$(commit_of FETCH_HEAD) && base=$commit
  fi
fi

# A sparse checkout is a partial clone. A missing directory shows its files only in a second round.
if [[ $(repo config remote.origin.promisor) == true ]]; then
  for _ in 1 2; do
    missing=$(repo rev-list --objects --missing=print --no-walk HEAD ${commit:+"$commit"} | sed -n 's/^?//p') || true
    [[ -z $missing ]] || fetch --filter=blob:none <<<"$missing" || true
  done
fi
