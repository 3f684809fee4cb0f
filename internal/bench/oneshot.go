//go:build linux

package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"autoclaw/internal/testing/fakemodel"
)

// startUp measures `autoclaw -V` beside an empty Go program.
func (b *bench) startUp() error {
	empty := program{name: "an empty Go program", args: []string{b.empty}}
	costs, err := b.medians(101, b.autoclaw("-V"), empty)
	if err != nil {
		return err
	}
	b.row("Start-up\tCPU")
	b.row("autoclaw -V\t%.1f ms", costs[0].cpu)
	b.row("%s\t%.1f ms", empty.name, costs[1].cpu)
	b.row("the difference, in ms\t%s", against(costs[0].cpu-costs[1].cpu, 6))
	return nil
}

// oneTask measures whole processes that each run three commands.
func (b *bench) oneTask() error {
	var missed atomic.Bool
	b.model.Reset(func(req *fakemodel.Request) fakemodel.Reply {
		if req.Step > 1 && !strings.Contains(req.Last, "ran-42") {
			missed.Store(true)
		}
		if req.Step > 3 {
			return fakemodel.Say("Done.")
		}
		return shellCall(req, fmt.Sprintf("echo ran-$((6*7)) %d", req.Step))
	})
	own := b.autoclaw(taskText, "-y", "-n", "--json")
	codex, err := b.leanCodex()
	if err != nil {
		return err
	}
	b.row("One task of three commands\tCPU\twall\tpeak memory\tautoclaw's share of the CPU")
	err = errors.Join(
		b.compareTask("ordinary user", 31, own, codex, 1.0/12),
		b.compareTask("root in a container", 31, inContainer(own), inContainer(codex), 1.0/15),
		b.compareTask("ordinary user", 3, own, b.pi(), 1.0/2),
	)
	if missed.Load() {
		return errors.New("a program did not run its commands")
	}
	return err
}

// compareTask prints the costs of autoclaw and a peer, and their ratio beside its goal.
func (b *bench) compareTask(user string, rounds int, own, peer program, goal float64) error {
	costs, err := b.medians(rounds, own, peer)
	if err != nil {
		return err
	}
	ownPeak, _, err := b.peak(own)
	if err != nil {
		return err
	}
	peerPeak, _, err := b.peak(peer)
	if err != nil {
		return err
	}
	const format = "%s, %s\t%.1f ms\t%.1f ms\t%s MB\t%s"
	b.row(format, own.name, user, costs[0].cpu, costs[0].wall, against(ownPeak, 25), "")
	share := against(costs[0].cpu/costs[1].cpu, goal)
	b.row(format, peer.name, user, costs[1].cpu, costs[1].wall, fmt.Sprintf("%.0f", peerPeak), share)
	return nil
}
