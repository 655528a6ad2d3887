version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nilnil
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        # Imports point one way: cmd -> runner -> checkpoint -> sim.
        sim:
          files: ["**/sim/**", "!$test", "!**/generate/**"]
          deny:
            - { pkg: github.com/warpsim/warpsim/checkpoint, desc: sim is below checkpoint }
            - { pkg: github.com/warpsim/warpsim/runner, desc: sim is below runner }
            - { pkg: github.com/warpsim/warpsim/configs, desc: sim is given its config }
            - { pkg: os$, desc: the simulator reads no files }
            - { pkg: time$, desc: the simulator reads no clock }
        timing:
          files: ["**/sim/internal/timing/**", "**/sim/internal/program/**", "**/sim/internal/policies/**", "**/sim/model/*.go", "!$test"]
          deny:
            - { pkg: github.com/warpsim/warpsim/sim/internal/frontend, desc: the timing model knows no instruction set }
            - { pkg: github.com/warpsim/warpsim/sim/internal/exec, desc: the timing model computes no values }
        checkpoint:
          files: ["**/checkpoint/**", "!$test"]
          deny:
            - { pkg: github.com/warpsim/warpsim/runner, desc: checkpoint is below runner }
        configs:
          files: ["**/configs/**", "!$test"]
          deny:
            - { pkg: github.com/warpsim/warpsim, desc: configs holds only files }
    errcheck:
      exclude-functions:
        # These go to standard error, or to buffers whose Flush reports a failure.
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    rules:
      # avo's instructions are meant to be imported with a dot, so that the code reads as assembly.
      - path: sim/internal/exec/lanes/generate/
        text: "dot-imports|ST1001"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
