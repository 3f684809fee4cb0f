package render

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"autoclaw/internal/base/hint"
	"autoclaw/internal/base/table"
	"autoclaw/render/internal/css"
	"autoclaw/render/internal/markdown"
)

// Job renders files: one, or with DataPath one for each row of a table.
type Job struct {
	Options
	// TemplatePath and CSSPath name files that replace Options.HTML and
	// Options.CSS. Relative addresses in each start from its own folder.
	TemplatePath, CSSPath string
	// Output is the file to write. Its extension gives the format, if Options does not.
	Output string
	// DataPath names a CSV, TSV, JSON or JSON Lines file, or a workbook. Then {{column}} in the
	// template, the CSS, Output, the header, the footer, the title and the embedded files' paths is a row's value.
	DataPath string
	// GroupBy makes one file of all rows that agree in this column. The template
	// has the columns in which they all agree, and the rows in {{#each rows}}.
	GroupBy string
	// Table says how to read DataPath, where the file cannot.
	Table TableFormat
	// Combine makes one PDF of all rows or groups.
	Combine bool
	// WriteFile writes a file, making its folder if need be. It is called
	// concurrently, but ReadFile for one file at a time.
	WriteFile func(path string, data []byte) error
}

// TableFormat names a workbook's sheet, a file's encoding, and rows to skip or keep.
type TableFormat = table.Format

// File is one file of a Job.
type File struct {
	Path string
	Size int
	// Result has no Data. It is nil if the file was not written.
	*Result
	Err error
}

// Run renders a job's files on all cores. Faults in the options, the template or
// the data stop it before anything is written. After that, a file that fails
// does not stop the others, and the error is that of the report.
func (r *Renderer) Run(ctx context.Context, job Job) (*Report, error) {
	if err := job.load(); err != nil {
		return nil, err
	}
	plan, err := job.plan()
	if err != nil {
		return nil, err
	}
	if err := job.checkStrict(plan.notices); err != nil {
		return nil, err
	}
	report := &Report{Files: make([]File, len(plan.outputs)), Notices: plan.notices}
	var workers errgroup.Group
	workers.SetLimit(job.workers())
	for i, path := range plan.outputs {
		file := &report.Files[i]
		file.Path = path
		workers.Go(func() error {
			if file.Err = ctx.Err(); file.Err == nil {
				file.Err = r.write(ctx, plan, i, file)
			}
			return nil
		})
	}
	_ = workers.Wait() // each file keeps its own error
	report.Notices = append(report.Notices, plan.data.Doubts()...)
	return report, report.err(ctx)
}

// workers returns how many rows are rendered at once. Those that download mostly wait.
func (j *Job) workers() int {
	const downloading = 8
	if j.Fetch != nil {
		return max(runtime.GOMAXPROCS(0), downloading)
	}
	return runtime.GOMAXPROCS(0)
}

func (r *Renderer) write(ctx context.Context, plan *plan, i int, file *File) error {
	result, err := r.renderFile(ctx, plan, i)
	if err != nil {
		return err
	}
	result.Warnings = append(result.Warnings, plan.warnings...)
	if err := plan.checkStrict(slices.Concat(result.Warnings, plan.data.Doubts())); err != nil {
		return err
	}
	if err := plan.WriteFile(file.Path, result.Data); err != nil {
		if plan.Combine {
			return err
		}
		return plan.locate(i, err)
	}
	file.Result = result
	file.Size = len(result.Data)
	result.Data = nil
	return nil
}

func (r *Renderer) renderFile(ctx context.Context, plan *plan, i int) (*Result, error) {
	if plan.Combine {
		return r.combine(ctx, plan)
	}
	options, err := plan.options(i)
	if err != nil {
		return nil, plan.locate(i, err)
	}
	options.name = stem(plan.outputs[i])
	result, err := r.Render(ctx, options)
	return result, plan.locate(i, err)
}

// stem returns a file's name without its folder and extension.
func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// load reads the job's template and checks its options.
func (j *Job) load() (err error) {
	if j.ReadFile == nil || j.WriteFile == nil || j.Output == "" {
		return errors.New("a job needs ReadFile, WriteFile and Output")
	}
	j.ReadFile = remember(j.ReadFile)
	if j.TemplatePath != "" {
		j.Dir = filepath.Dir(j.TemplatePath)
		j.Markdown = j.Markdown || markdown.IsFile(j.TemplatePath)
		j.HTML, err = j.readText(j.TemplatePath)
		if err != nil {
			return err
		}
	}
	if j.CSSPath != "" {
		dir := filepath.Dir(j.CSSPath)
		if relative, err := filepath.Rel(filepath.Clean(j.Dir), dir); err == nil {
			dir = relative
		}
		j.cssDir = filepath.ToSlash(dir)
		j.CSS, err = j.readText(j.CSSPath)
		if err != nil {
			return err
		}
	}
	if err := j.chooseFormat(); err != nil {
		return err
	}
	for _, path := range j.Fonts {
		if _, err := j.ReadFile(path); err != nil {
			return fmt.Errorf("the font %s: %w", path, err)
		}
	}
	return j.complete()
}

func (j *Job) readText(path string) (string, error) {
	data, err := j.ReadFile(path)
	if err == nil {
		data, err = css.Decode(path, data)
	}
	return string(data), err
}

// chooseFormat refuses to write one format under the extension of another.
func (j *Job) chooseFormat() error {
	named, err := ParseFormat(filepath.Ext(j.Output))
	if j.Format == "" {
		j.Format = named
		if err != nil {
			return hint.Wrap(fmt.Errorf("the name %s does not say what format to write", j.Output),
				"end it in .png, .jpg, .webp, .svg, .pdf, .gif or .apng")
		}
	}
	j.Format, err = ParseFormat(string(j.Format))
	if err != nil {
		return err
	}
	if named != "" && named != j.Format && (named != PNG || j.Format != APNG) {
		err := fmt.Errorf("%s is not the name of a %s file", j.Output, strings.ToUpper(string(j.Format)))
		return hint.Wrap(err, "end it in .%s", j.Format)
	}
	return nil
}

// remember reads each file once, up to a budget, however many rows use it.
func remember(read func(string) ([]byte, error)) func(string) ([]byte, error) {
	var mu sync.Mutex
	files := map[string][]byte{}
	budget := 128 << 20
	return func(path string) ([]byte, error) {
		mu.Lock()
		defer mu.Unlock()
		if data, ok := files[path]; ok {
			return data, nil
		}
		data, err := read(path)
		if err == nil && len(data) <= budget {
			files[path] = data
			budget -= len(data)
		}
		return data, err
	}
}
