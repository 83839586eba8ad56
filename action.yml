name: flate
description: Test a Flux repository, and keep one comment with the review of a pull request up to date
branding: {icon: layers, color: blue}

inputs:
  path:
    description: An entry point, or a directory with clusters below it
    default: ""
  args:
    description: Flags for both flate test and flate diff, separated by white space
    default: ""
  diff-args:
    description: Flags for flate diff alone, such as --fail-on danger
    default: ""
  base:
    description: The revision to compare with; by default what the pull request is merged into
    default: ""
  key:
    description: A name that gives this job a comment and a cache of its own
    default: ""
  kyverno:
    description: A release of Kyverno, such as v1.17.1, whose program is installed and applies the tree's policies
    default: ""
  token:
    description: The token that comments. It needs the permission pull-requests write
    default: ${{ github.token }}

outputs:
  review:
    description: The file that holds the review as Markdown; it is empty if nothing changes
    value: ${{ steps.review.outputs.file }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        SERVER: ${{ github.server_url }}
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/bot/program.sh"

    # Any reference but the tag of a release is built from its own source, once.
    - id: program
      if: steps.install.outputs.key
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/flate/bin
        key: ${{ steps.install.outputs.key }}
    - if: steps.install.outputs.key && steps.program.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - if: steps.install.outputs.key && steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -ldflags='-s -w' -o "$RUNNER_TEMP/flate/bin/" ./cmd/flate
    # It is saved before flate reads the repository, so a failed review does not cost the build.
    - if: steps.install.outputs.key && steps.program.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/flate/bin
        key: ${{ steps.install.outputs.key }}

    - if: inputs.kyverno
      uses: kyverno/action-install-cli@v0.2.0
      with:
        release: ${{ inputs.kyverno }}

    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/flate/cache
        key: flate-${{ runner.os }}-${{ inputs.key }}-${{ github.sha }}
        restore-keys: flate-${{ runner.os }}-${{ inputs.key }}-

    - id: review
      shell: bash
      env:
        FLATE_CACHE_DIR: ${{ runner.temp }}/flate/cache
        INPUT_PATH: ${{ inputs.path }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_DIFF_ARGS: ${{ inputs.diff-args }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_KYVERNO: ${{ inputs.kyverno }}
        INPUT_TOKEN: ${{ inputs.token }}
        FROM_FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}
      run: bash "$GITHUB_ACTION_PATH/bot/review.sh"

    # A pull request's cache is its own, but under other events it would be the default branch's.
    - if: ${{ !cancelled() && steps.cache.outputs.cache-hit != 'true' && contains(fromJSON('["push", "pull_request", "schedule"]'), github.event_name) }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/flate/cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
