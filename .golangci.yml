version: "2"
run:
  tests: true
  timeout: 40m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - ginkgolinter
    - misspell
    - nolintlint
    - unconvert
  settings:
    depguard:
      rules:
        production-code-stands-alone:
          files: ["**/deploy/**", "**/fieldmanager/**", "!$test"]
          deny:
            - pkg: github.com/applysim/applysim/sim
              desc: code that ships to production must not link the simulator
            - pkg: k8s.io/kubernetes
              desc: code that ships to production must not link the API server
        reports-know-no-simulator:
          files: ["**/reports/**"]
          deny:
            - pkg: github.com/applysim/applysim/sim
              desc: data flows from the simulator to the reports, never back
        checks-share-nothing-with-the-subject:
          files: ["**/sim/**", "**/fieldmanager/**", "!**/sim/subject/**", "!$test"]
          deny:
            - pkg: github.com/applysim/applysim/deploy
              desc: a check that shares code with what it checks shares its bugs
        v6-only-where-kubernetes-takes-it:
          files:
            - $all
            - "!$test"
            # Schemas and reset fields for upstream's field manager, and the argument of csaupgrade.
            - "!**/fieldmanager/{crd,reset,schema,shape,typed}.go"
            - "!**/fieldmanager/internal/builtin/**"
            - "!**/registry/converter.go"
            - "!**/plain/serverside.go"
          deny:
            - pkg: sigs.k8s.io/structured-merge-diff/v6
              desc: paths and field sets are v4's; v6 is for values that are passed to Kubernetes
    misspell:
      # Kubernetes' own spelling of an interface.
      ignore-rules: [creater]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Specs misspell keys on purpose.
      - {path: _test\.go, linters: [misspell]}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
