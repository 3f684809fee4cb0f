version: 2
project_name: autoclaw

before:
  hooks:
    - sh -c 'mkdir -p .completions && for shell in bash zsh fish powershell; do go run . completion $shell > .completions/autoclaw.$shell; done'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X autoclaw/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - { src: .completions/*, dst: completions, strip_parent: true }
      - { src: render/internal/text/inter/LICENSE, dst: LICENSE-Inter }
      - { src: render/internal/text/thai/LICENSE, dst: LICENSE-ICU }
      - { src: internal/base/locale/LICENSE.unicode, dst: LICENSE-Unicode }
      - { src: render/internal/tailwind/LICENSE.tailwind, dst: LICENSE-Tailwind }

nfpms:
  - formats: [deb]
    maintainer: The autoclaw authors
    description: Runs LLM agents where nobody is watching.
    license: MIT
    section: utils
    recommends: [bubblewrap, ca-certificates]
    suggests: [chromium, fonts-noto-cjk, fonts-noto-color-emoji, git]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/autoclaw/copyright }
      - { src: CHANGELOG.md, dst: /usr/share/doc/autoclaw/CHANGELOG.md }
      - { src: docs/, dst: /usr/share/doc/autoclaw/, type: tree }
      - { src: render/internal/text/inter/LICENSE, dst: /usr/share/doc/autoclaw/LICENSE-Inter }
      - { src: render/internal/text/thai/LICENSE, dst: /usr/share/doc/autoclaw/LICENSE-ICU }
      - { src: internal/base/locale/LICENSE.unicode, dst: /usr/share/doc/autoclaw/LICENSE-Unicode }
      - { src: render/internal/tailwind/LICENSE.tailwind, dst: /usr/share/doc/autoclaw/LICENSE-Tailwind }
      - { src: .completions/autoclaw.bash, dst: /usr/share/bash-completion/completions/autoclaw }
      - { src: .completions/autoclaw.zsh, dst: /usr/share/zsh/vendor-completions/_autoclaw }
      - { src: .completions/autoclaw.fish, dst: /usr/share/fish/vendor_completions.d/autoclaw.fish }

snapshot:
  version_template: "0.2.0-dev+{{ .ShortCommit }}"

changelog:
  disable: true
