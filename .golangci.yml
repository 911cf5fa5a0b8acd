version: "2"

run:
  build-tags: [integration, acceptance, nomsgpack]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - depguard
  settings:
    depguard:
      rules:
        core:
          files: ["**/internal/indexing/*.go"]
          deny:
            - {pkg: github.com/gin-gonic, desc: the core speaks no protocol}
            - {pkg: github.com/go-resty, desc: the core speaks no protocol}
            - {pkg: github.com/ThreeDotsLabs, desc: the core speaks no protocol}
            - {pkg: github.com/IBM/sarama, desc: the core speaks no protocol}
            - {pkg: github.com/elastic, desc: the core speaks no protocol}
    errcheck:
      # Closing what was only read loses nothing.
      exclude-functions: ["(io.ReadCloser).Close", "(net.Conn).Close", "(net.Listener).Close"]
    gosec:
      # Reading the files and calling the addresses that an operator configures is the job.
      excludes: [G304]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Tests run programs, draw seeded numbers and hold made-up passwords.
      - path: (^test/|_test\.go$)
        linters: [gosec]
        text: G(101|115|204|404|70\d)

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
