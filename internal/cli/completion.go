package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"autoclaw/internal/hint"
	"autoclaw/providers"
	"autoclaw/sandbox"
)

// completeArgument makes autoclaw print the words that can follow the given
// ones. Each shell's script asks that, and offers files where there are none.
const completeArgument = "__complete"

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for bash, zsh, fish or powershell", ArgsUsage: "SHELL",
		Action: func(c *cli.Context) error {
			script := completionScript(c.Args().First())
			if script == "" || c.NArg() != 1 {
				return hint.Wrap(errors.New("name one shell: bash, zsh, fish or powershell"), "for example: source <(autoclaw completion bash)")
			}
			consoleOf(c).stdout.line(script)
			return nil
		},
	}
}

func completionScript(shell string) string {
	switch shell {
	case "bash":
		return `_autoclaw() {
  local IFS=$'\n'
  COMPREPLY=($("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _autoclaw autoclaw`
	case "zsh":
		return `#compdef autoclaw
_autoclaw() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -- $found; else _files; fi
}
if [[ $funcstack[1] == _autoclaw ]]; then _autoclaw; else compdef _autoclaw autoclaw; fi`
	case "fish":
		return `function __autoclaw_complete
  set -l current (commandline -ct)
  autoclaw __complete (commandline -opc)[2..] "$current"
end
complete -c autoclaw -a '(__autoclaw_complete)'`
	case "powershell":
		return `Register-ArgumentCompleter -Native -CommandName autoclaw -ScriptBlock {
  param($word, $ast, $position)
  $words = @($ast.CommandElements | Select-Object -Skip 1 | ForEach-Object { "$_" })
  if (-not $word) { $words += ' ' }
  autoclaw __complete @words
}`
	}
	return ""
}

// complete returns what the last of words can become.
func complete(all []*cli.Command, words []string) []string {
	if len(words) == 0 {
		words = []string{""}
	}
	before, partial := words[:len(words)-1], strings.TrimSpace(words[len(words)-1])
	line, _ := parse(all, before) // A line that is still being typed is seldom valid.
	command := line.path[len(line.path)-1]
	var candidates []string
	switch awaiting := awaitingValue(command, before); {
	case awaiting == "provider":
		for _, preset := range providers.Presets() {
			candidates = append(candidates, preset.Name)
		}
	case awaiting == "sandbox":
		candidates = []string{string(sandbox.ReadOnly), string(sandbox.WorkspaceWrite), string(sandbox.FullAccess), string(sandbox.BestEffort)}
	case awaiting != "":
	case strings.HasPrefix(partial, "-"):
		for _, flag := range command.Flags {
			candidates = append(candidates, "--"+flag.Names()[0])
		}
	case len(line.positionals) > 0:
	case command.Name == "completion":
		candidates = []string{"bash", "zsh", "fish", "powershell"}
	default:
		if !line.implied {
			all = command.Subcommands
		}
		for _, next := range all {
			candidates = append(candidates, next.Name)
		}
	}
	return slices.DeleteFunc(candidates, func(word string) bool { return !strings.HasPrefix(word, partial) })
}

// awaitingValue returns the name of the flag that ends words, if it takes a value.
func awaitingValue(command *cli.Command, words []string) string {
	if len(words) == 0 || !isFlag(words[len(words)-1]) {
		return ""
	}
	if flag := flagNamed(command, strings.TrimLeft(words[len(words)-1], "-")); flag != nil && takesValue(flag) {
		return flag.Names()[0]
	}
	return ""
}
