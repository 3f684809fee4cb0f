//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"autoclaw/agent"

	"autoclaw/internal/app/session"
	"autoclaw/sandbox"
)

// scale times commands on an input, and on one ten times its size.
func (b *bench) scale() error {
	b.model.Reset(answerAtOnce)
	b.row("Growth\tsize\tCPU\twall\tpeak memory")
	show := func(name string, n int, p program) error {
		megabytes, c, err := b.peak(p)
		b.row("%s\t%d\t%.0f ms\t%.0f ms\t%.0f MB", name, n, c.cpu, c.wall, megabytes)
		return err
	}
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		manifest, err := b.manifest(n)
		if err != nil {
			return err
		}
		if err := show("batch --dry-run", n, b.autoclaw("batch", manifest, "--dry-run")); err != nil {
			return err
		}
	}
	for _, n := range []int{20_000, 200_000} {
		manifest, err := b.manifest(n)
		if err != nil {
			return err
		}
		results := fmt.Sprintf("scale-%d.jsonl", n)
		for _, job := range [][2]string{
			{"batch of one-step tasks", "batch " + manifest + " -c 16 -o " + results},
			{"--resume with nothing left", "batch " + manifest + " --resume -o " + results},
			{"report --html --junit", "report " + results + " --html scale.html --junit scale.xml"},
			{"report --table", fmt.Sprintf("report %s --table scale-%d.xlsx", results, n)},
			{"report --compare", "report " + results + " --compare " + results},
			{"batch --dry-run of a workbook", fmt.Sprintf("batch scale-%d.xlsx --task {{id}} --dry-run", n)},
		} {
			if err := show(job[0], n, b.autoclaw(strings.Fields(job[1])...)); err != nil {
				return err
			}
		}
	}
	for _, n := range []int{5_000, 50_000} {
		if err := b.write(filepath.Join(b.work, "wide.csv"), wideTable(n, 20)); err != nil {
			return err
		}
		wide := b.autoclaw("batch", "wide.csv", "--task", "{{column 7}}", "--table", "wide.out.csv")
		if err := show("batch --table of 20 rows, by columns", n, wide); err != nil {
			return err
		}
	}
	for _, n := range []int{2_000, 20_000} {
		var secrets strings.Builder
		for i := range n {
			fmt.Fprintf(&secrets, "SERVICE_%d_TOKEN=%s\n", i, rand.Text())
		}
		project := filepath.Join(b.work, fmt.Sprint("secrets", n))
		if err := b.write(filepath.Join(project, ".env"), secrets.String()); err != nil {
			return err
		}
		if err := show("one step, with secrets in .env", n, b.autoclaw(taskText, "-C", project)); err != nil {
			return err
		}
	}
	for _, n := range []int{50, 500} {
		project := filepath.Join(b.work, fmt.Sprint("skills", n))
		for i := range n {
			body := strings.Repeat("One more step.\n", 300)
			text := fmt.Sprintf("---\nname: skill-%d\ndescription: Does job number %d well.\n---\n%s", i, i, body)
			path := filepath.Join(project, ".autoclaw", "skills", fmt.Sprint("skill-", i), "SKILL.md")
			if err := b.write(path, text); err != nil {
				return err
			}
		}
		if err := show("one step, with installed skills", n, b.autoclaw(taskText, "-C", project)); err != nil {
			return err
		}
	}
	return show("doctor", 1, b.autoclaw("doctor"))
}

func wideTable(columns, rows int) string {
	var table strings.Builder
	for row := range rows + 1 {
		cells := make([]string, columns)
		for column := range cells {
			cells[column] = fmt.Sprint("value ", row*column)
			if row == 0 {
				cells[column] = fmt.Sprint("column ", column)
			}
		}
		table.WriteString(strings.Join(cells, ",") + "\n")
	}
	return table.String()
}

// session measures one more turn of a short session and of a long one.
func (b *bench) session() error {
	b.model.Reset(answerAtOnce)
	var programs []program
	for _, turns := range []int{100, 10_000} {
		name := fmt.Sprint("turns", turns)
		if err := b.fillSession(filepath.Join(b.home, ".autoclaw", "sessions", name), turns); err != nil {
			return err
		}
		programs = append(programs, b.autoclaw(taskText, "--session", name))
	}
	costs, err := b.medians(15, programs...)
	if err != nil {
		return err
	}
	b.row("A turn of a session of 100 turns\t%.1f ms", costs[0].cpu)
	b.row("and of one of 10,000\t%.1f ms", costs[1].cpu)
	b.row("ratio\t%s", against(costs[1].cpu/costs[0].cpu, 2))
	return nil
}

func (b *bench) fillSession(dir string, turns int) error {
	stored, err := session.Open(dir)
	if err != nil {
		return err
	}
	defer stored.Close()
	box, err := sandbox.New(sandbox.Config{Dir: b.work, Mode: sandbox.FullAccess})
	if err != nil {
		return err
	}
	defer box.Close()
	a := agent.Agent{Sandbox: box, Model: agent.ModelFunc(func(context.Context, *agent.Request) (agent.Reply, error) {
		return agent.Reply{Message: agent.Message{Text: strings.Repeat("An answer. ", 30)}}, nil
	})}
	for turn := range turns {
		text := fmt.Sprint("Question ", turn)
		ctx := agent.WithJournal(context.Background(), stored)
		if result := a.Run(ctx, agent.Task{Text: text, Turn: text}); result.Error != "" {
			return errors.New(result.Error)
		}
	}
	return nil
}
