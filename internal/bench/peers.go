//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"autoclaw/internal/testing/fakemodel"
)

// The versions that are measured.
const (
	codexPackage = "@openai/codex@0.177.4"
	piPackage    = "@mariozechner/pi-coding-agent@0.73.1"
)

const taskText = "Run the three commands"

func (b *bench) configurePeers() error {
	return cmp.Or(
		os.MkdirAll(b.work, 0o755),
		b.write(filepath.Join(b.home, ".codex", "config.toml"), fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = %q
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`, b.url)),
		b.write(filepath.Join(b.home, ".pi", "agent", "models.json"), fmt.Sprintf(
			`{"providers":{"scripted":{"baseUrl":%q,"api":"openai-completions",`+
				`"apiKey":"made-up-key","models":[{"id":"scripted"}]}}}`, b.url)))
}

// leanCodex is Codex at its cheapest: its own binary without the Node launcher, and with its sandbox,
// plugins and analytics off.
func (b *bench) leanCodex() (program, error) {
	found, _ := filepath.Glob(filepath.Join(b.peers, "node_modules/@openai/codex-linux-*/vendor/*/bin/codex"))
	if len(found) == 0 {
		return program{}, errors.New("the Codex package has no binary where one is expected")
	}
	return program{name: "codex", args: []string{
		found[0], "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "--json",
		"--disable", "plugins", "-c", "analytics.enabled=false", taskText,
	}}, nil
}

// pi keeps no session, and looks for no updates, extensions, skills or themes. It has no sandbox.
func (b *bench) pi() program {
	return program{name: "pi", args: []string{
		filepath.Join(b.peers, "node_modules", ".bin", "pi"), "--provider", "scripted", "--model", "scripted",
		"--no-session", "--offline", "--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes",
		"--print", taskText,
	}}
}

// shellCall runs command with whichever shell tool the program offers.
func shellCall(req *fakemodel.Request, command string) fakemodel.Reply {
	switch {
	case slices.Contains(req.Tools, "exec_command"):
		return fakemodel.Use("exec_command", fmt.Sprintf(`{"cmd":%q}`, command))
	case slices.Contains(req.Tools, "bash"):
		return fakemodel.Use("bash", fmt.Sprintf(`{"command":%q}`, command))
	}
	return fakemodel.Shell(command)
}
