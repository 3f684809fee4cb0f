// Package renderbench measures `autoclaw render` beside Takumi, and for PDF
// also beside a warm Chromium.
//
// Each program renders the same template from a table of one row and from one
// of many. The first run is a whole process; the difference between the two,
// for each extra row, is a further render. Every program runs with an empty
// environment and no network.
package renderbench

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// peerPackages are the versions that are measured.
const peerPackages = "@takumi-rs/core@2.18.2 @takumi-rs/helpers@2.18.2 takumi-pdf@0.15.0 playwright-core@1.64.1"

// Run installs the peers from npm into workDir, measures them and the autoclaw
// binary, and prints a table. It needs Linux, node, npm, go, chromium, GNU time
// and the Liberation, Noto CJK and Noto Color Emoji fonts,
// and must be called from within the checkout.
func Run(ctx context.Context, binary, workDir string, out io.Writer) error {
	return RunMatching(ctx, binary, workDir, "", out)
}

// RunMatching is Run for only the jobs whose names contain pattern.
func RunMatching(ctx context.Context, binary, workDir, pattern string, out io.Writer) error {
	b, err := prepare(ctx, binary, workDir)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	printRow(table, "job", "program",
		"further CPU", "further wall", "process CPU", "process wall", "peak memory", "file size")
	ratios := map[string][]result{} // by the first word of a job's name
	for _, j := range jobs() {
		if !strings.Contains(j.name, pattern) {
			continue
		}
		takumi, err := b.takumi(j)
		if err != nil {
			return err
		}
		programs := []program{b.autoclaw(j), takumi}
		if j.kind == pdf {
			programs = append(programs, b.chromium(j))
		}
		results, err := b.measure(ctx, j, programs)
		if err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		set, _, _ := strings.Cut(j.name, " ")
		ratios[set] = append(ratios[set], report(table, j, programs, results))
	}
	for _, set := range cardSets {
		if ratios[set] != nil {
			mean := job{furtherCPU: furtherGoal, processCPU: processGoal}
			printRatios(table, set+" cards", "geometric mean", mean, geometricMean(ratios[set]))
		}
	}
	printRow(table, "Ratios are autoclaw's figure over the best peer's. "+
		"Peak memory is that of the largest process, for one render.")
	return table.Flush()
}

// bench knows where everything is.
type bench struct {
	dir, binary, node, browser, time, footer string
}

func prepare(ctx context.Context, binary, workDir string) (b bench, err error) {
	b.dir, err = filepath.Abs(filepath.Join(workDir, "render"))
	if err != nil {
		return b, err
	}
	programs := map[string]*string{binary: &b.binary, "node": &b.node, "chromium": &b.browser, "time": &b.time}
	for name, path := range programs {
		*path, err = exec.LookPath(name)
		if err != nil {
			return b, err
		}
	}
	b.binary, err = filepath.Abs(b.binary)
	if err != nil {
		return b, err
	}
	footer, err := files.ReadFile("files/footer.html")
	if err != nil {
		return b, err
	}
	b.footer = string(footer)
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return b, err
	}
	install := []string{"npm", "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", b.dir}
	for _, command := range [][]string{
		append(install, strings.Fields(peerPackages)...),
		{"go", "build", "-o", b.path("chromiumpdf"), "autoclaw/internal/bench/renderbench/chromiumpdf"},
	} {
		if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return b, fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, output)
		}
	}
	return b, writeFiles(b.dir)
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

// program is a command that writes N.EXTENSION for each row of rowsFile in its folder.
type program struct {
	name      string
	args, env []string
}

const rowsFile = "rows.jsonl"

func (b bench) autoclaw(j job) program {
	args := []string{b.binary, "render", b.path(j.template), "--data", rowsFile, "-o", "{{n}}." + j.extension}
	switch j.kind {
	case animated:
		args = append(args, "--duration", "1s", "--fps", "30")
	case pdf:
		args = append(args, "--size", "a4", "--margin", "48", "--footer", b.footer)
	}
	return program{name: "autoclaw", args: args}
}

// takumi gets only the fonts that the job needs, and one thread in each pool, which costs it the least CPU.
func (b bench) takumi(j job) (program, error) {
	args := []string{b.node, "--v8-pool-size=1", b.path("takumi.mjs")}
	args = append(args, b.path(j.template), rowsFile, j.extension, j.kind)
	for _, pattern := range j.fonts() {
		found, _ := filepath.Glob("/usr/share/fonts/*/" + pattern) // the pattern is valid
		if len(found) == 0 {
			return program{}, fmt.Errorf("the font %s is not installed", filepath.Base(pattern))
		}
		args = append(args, found[0])
	}
	return program{name: "Takumi", args: args, env: []string{"UV_THREADPOOL_SIZE=1", "RAYON_NUM_THREADS=1"}}, nil
}

func (b bench) chromium(j job) program {
	return program{
		name: "Chromium",
		args: []string{b.path("chromiumpdf"), b.browser, b.path(j.template), rowsFile, b.footer},
		env: []string{
			"PLAYWRIGHT_NODEJS_PATH=" + b.node, "PLAYWRIGHT_CLI_PATH=" + b.path("node_modules/playwright-core/cli.js"),
			"HOME=" + b.path("home"), "PATH=/usr/bin:/bin",
		},
	}
}

// usage is what one run cost, in milliseconds, and the mean kilobytes of its files.
type usage struct{ cpu, wall, size float64 }

// result is a program's figures, in the order of the table's columns.
type result [6]float64

// measure runs the programs in turn several times, and takes medians.
func (b bench) measure(ctx context.Context, j job, programs []program) ([]result, error) {
	const rounds = 3
	samples := make([][]result, len(programs))
	memory := make([]float64, len(programs))
	for i, p := range programs {
		var err error
		memory[i], err = b.peakMemory(ctx, j, p)
		if err != nil {
			return nil, err
		}
	}
	for range rounds {
		for i, p := range programs {
			many, err := b.run(ctx, j, p, j.rows)
			if err != nil {
				return nil, err
			}
			one, err := b.run(ctx, j, p, 1)
			if err != nil {
				return nil, err
			}
			extra := float64(j.rows - 1)
			samples[i] = append(samples[i], result{
				(many.cpu - one.cpu) / extra,
				(many.wall - one.wall) / extra,
				one.cpu,
				one.wall,
				memory[i],
				many.size,
			})
		}
	}
	results := make([]result, len(programs))
	for i, runs := range samples {
		for column := range results[i] {
			slices.SortFunc(runs, func(a, b result) int { return cmp.Compare(a[column], b[column]) })
			results[i][column] = runs[rounds/2][column]
		}
	}
	return results, nil
}

// peakMemory returns the megabytes that one render takes. It goes through GNU
// time, since a child of this process would count this one's memory as its own.
func (b bench) peakMemory(ctx context.Context, j job, p program) (float64, error) {
	p.args = append([]string{b.time, "-f", "%M", "-o", b.path("memory")}, p.args...)
	if _, err := b.run(ctx, j, p, 1); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(b.path("memory"))
	if err != nil {
		return 0, err
	}
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	return kilobytes / 1024, err
}

// run renders n rows in a folder that is kept, so that the files can be looked at.
func (b bench) run(ctx context.Context, j job, p program, n int) (u usage, err error) {
	dir := filepath.Join(b.dir, "out", p.name, j.template+"-"+j.extension)
	if err := os.RemoveAll(dir); err != nil {
		return u, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return u, err
	}
	if err := os.WriteFile(filepath.Join(dir, rowsFile), rows(n), 0o644); err != nil {
		return u, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	cmd.Dir = dir
	cmd.Env = append([]string{}, p.env...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	start := time.Now()
	if err := runOffline(cmd); err != nil {
		return u, fmt.Errorf("%s: %w\n%s", p.name, err, &stderr)
	}
	u.wall = time.Since(start).Seconds() * 1000
	u.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds() * 1000
	if reported, err := strconv.ParseFloat(strings.TrimSpace(stdout.String()), 64); err == nil {
		u.cpu = max(u.cpu, reported)
	}
	for i := range n {
		file, err := os.Stat(filepath.Join(dir, fmt.Sprintf("%d.%s", i+1, j.extension)))
		if err != nil {
			return u, fmt.Errorf("%s: %w", p.name, err)
		}
		u.size += float64(file.Size()) / 1000 / float64(n)
	}
	return u, nil
}

// report prints a job's figures, the first of which are autoclaw's, and its ratios, which it returns.
func report(out io.Writer, j job, programs []program, results []result) (ratios result) {
	units := [len(result{})]string{"ms", "ms", "ms", "ms", "MB", "KB"}
	for i, r := range results {
		cells := []string{"", programs[i].name}
		if i == 0 {
			cells[0] = j.name
		}
		for column, unit := range units {
			cells = append(cells, fmt.Sprintf("%.1f %s", r[column], unit))
		}
		printRow(out, cells...)
	}
	for column := range ratios {
		best := slices.MinFunc(results[1:], func(a, b result) int { return cmp.Compare(a[column], b[column]) })
		ratios[column] = results[0][column] / best[column]
	}
	printRatios(out, "", "ratio", j, ratios)
	return ratios
}

func geometricMean(all []result) (mean result) {
	for column := range mean {
		mean[column] = 1
		for _, r := range all {
			mean[column] *= math.Pow(r[column], 1/float64(len(all)))
		}
	}
	return mean
}

func printRatios(out io.Writer, name, label string, j job, ratios result) {
	cells := []string{name, label}
	for column, goal := range (result{0: j.furtherCPU, 2: j.processCPU, 5: j.size}) {
		ratio := ratios[column]
		cell := fmt.Sprintf("%.3f", ratio)
		if goal > 0 && ratio <= goal {
			cell += fmt.Sprintf(" (goal %.3g)", goal)
		} else if goal > 0 {
			cell += fmt.Sprintf(" (MISSES %.3g)", goal)
		}
		cells = append(cells, cell)
	}
	printRow(out, cells...)
}

// printRow leaves errors to the table's Flush.
func printRow(table io.Writer, cells ...string) {
	_, _ = io.WriteString(table, strings.Join(cells, "\t")+"\n")
}
