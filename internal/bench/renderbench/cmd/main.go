// Command cmd runs the render benchmark alone, from within the checkout:
//
//	go run ./internal/bench/renderbench/cmd BINARY WORKDIR [PATTERN]
//
// PATTERN keeps only the jobs whose names contain it.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"

	"autoclaw/internal/bench/renderbench"
)

func main() {
	if len(os.Args) < 3 || len(os.Args) > 4 {
		log.Fatal("usage: cmd BINARY WORKDIR [PATTERN]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := renderbench.RunMatching(ctx, os.Args[1], os.Args[2], append(os.Args, "")[3], os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
