# A job that tests a merge request and keeps one note with its review up to date.
# Set FLATE_RELEASE to the URL of a release's files. For the note, set GITLAB_TOKEN
# to a masked project access token with the scope api and the role Reporter.
flate:
  image: alpine:3
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    FLATE_CACHE_DIR: $CI_PROJECT_DIR/.flate-cache
  cache:
    key: flate-$CI_COMMIT_REF_SLUG
    paths: [.flate-cache]
    when: always
  before_script:
    - apk add --no-cache curl
    - cd "$(mktemp -d)"
    - curl -fsSL --retry 3 -O "$FLATE_RELEASE/checksums.txt"
    - archive=$(grep -o '[^ ]*_linux_amd64\.tar\.gz$' checksums.txt)
    - curl -fsSL --retry 3 -O "$FLATE_RELEASE/$archive"
    - grep "$archive" checksums.txt | sha256sum -c -
    - tar -xzf "$archive"
    - find . -type f -name flate -exec mv {} /usr/local/bin/ \;
    - cd "$CI_PROJECT_DIR"
  script:
    # Flux never sees what Git ignores, and so neither does flate.
    - mkdir -p .git/info && printf '%s\n' /.flate-cache /flate.xml /review.md >> .git/info/exclude
    - if [ "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then export FLATE_ANONYMOUS=true; fi
    - status=0
    # A merged results pipeline runs on the target branch with the request merged in.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - flate test --base "$base" -o junit --output-file flate.xml || status=$?
    - flate diff --base "$base" --only-new -o markdown --output-file review.md || status=$?
    - flate comment review.md
    - exit "$status"
  artifacts:
    when: always
    paths: [review.md]
    reports: {junit: flate.xml}
