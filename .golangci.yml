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
