version: "2"

run:
  build-tags: [apiserver]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errname, errorlint, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [misspell]} # tests of "did you mean" misspell on purpose
  settings:
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck, disableChecksOnMethods]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unreachable-code
        - name: var-declaration
    depguard:
      rules:
        heavy-libraries-are-for-tests:
          files: ["!$test"]
          deny:
            - {pkg: helm.sh/helm/v4/pkg/action, desc: it links kubectl and is the oracle of the tests}
            - {pkg: github.com/getsops/sops, desc: it links 98 modules}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
