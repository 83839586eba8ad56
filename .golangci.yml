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
    # Imports point one way: commands, views, simulate, controllers, the engine, manifest.
    depguard:
      rules:
        commands-are-on-top:
          files: ["**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: flate/internal/cli, desc: only main calls the commands}
            - {pkg: flate/internal/config, desc: settings reach a package as arguments}
            - {pkg: github.com/spf13/cobra, desc: flags are parsed in internal/cli}
        controllers-stand-alone:
          files: ["**/internal/controllers/**", "!$test"]
          deny:
            - {pkg: flate/internal/controllers, desc: controllers never import one another}
            - {pkg: flate/internal/simulate, desc: simulate wires the controllers}
        libraries-know-no-controller:
          files:
            - "**/internal/{access,admission,apply,cache,checkout,discovery,helm,install,kinds,kustomize,readiness,settemplate,sops,source}/**"
            - "!$test"
          deny:
            - {pkg: flate/internal/controllers, desc: controllers use this package}
            - {pkg: flate/internal/simulate, desc: simulate uses this package}
        engine-knows-no-renderer:
          list-mode: strict
          files: ["**/internal/{store,emit,scheduler,memo}/**", "!$test"]
          allow:
            - $gostd
            - github.com/dominikbraun/graph
            - flate/internal/artifact
            - flate/internal/diag
            - flate/internal/emit
            - flate/internal/manifest
            - flate/internal/placeholder
            - flate/internal/store
        manifest-is-at-the-bottom:
          files: ["**/internal/manifest/*.go", "!$test"]
          deny:
            - {pkg: flate/internal, desc: every package may import manifest}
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
