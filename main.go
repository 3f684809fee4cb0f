// Command autoclaw runs LLM agents where nobody is watching.
package main

import (
	"os"

	"autoclaw/internal/cli"
)

func main() { os.Exit(cli.Main()) }
