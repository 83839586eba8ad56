- id: flate
  name: flate test
  description: Check that Flux would apply the repository. pre-commit builds flate with Go.
  entry: flate test --tracked
  language: golang
  pass_filenames: false
  # Any file can be read by a generator or a chart, and a deleted one is in no list.
  always_run: true

- id: flate-system
  name: flate test
  description: Check that Flux would apply the repository, with the flate that is on PATH.
  entry: flate test --tracked
  language: system
  pass_filenames: false
  always_run: true
