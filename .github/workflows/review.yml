# The action, run on the example as a Flux repository would run it.
name: review

on:
  pull_request:
    paths: [action.yml, bot/**, fixtures/example/**]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.ref }}
  cancel-in-progress: true

jobs:
  flate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./
        with:
          path: fixtures/example
          diff-args: --fail-on danger
