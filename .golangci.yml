version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        pure:
          deny:
            - {pkg: k8s.io/client-go, desc: the library does no cluster I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the library does no cluster I/O}
            - {pkg: net/http, desc: the library uses no network}
            - {pkg: os, desc: the library reads no file or environment}
            - {pkg: k8s.io/klog, desc: the library does not log}
            - {pkg: log$, desc: the library does not log}
            - {pkg: unsafe, desc: speed comes from plain Go}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|Tick|NewTimer|NewTicker)$', msg: time is an argument}
        - {pattern: '\.Now(Micro)?$', pkg: '^k8s\.io/apimachinery/', msg: time is an argument}
        - {pattern: '^(fmt\.Print.*|print|println)$', msg: the library prints nothing}
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # The purity rules bind the library, not its tests, generators and examples.
      - path: '(_test\.go$|(^|/)examples/|(^|/)internal/(e2e|dev|schema/gen|scan/gen)/)'
        linters: [depguard, forbidigo]
      # The wiring is the one place with a client, a logger and a clock.
      - path: '(^|/)pass/controllerruntime/'
        linters: [depguard, forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reconcilekit/reconcilekit]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
