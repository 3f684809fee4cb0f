package render

import (
	"context"
	"errors"
	"fmt"

	"autoclaw/render/internal/warn"
)

// Report says what became of each file of a Job, in the order of the rows.
type Report struct {
	Files []File
	// Notices say what was left out of the data, such as hidden rows, or may have been misread.
	Notices []string
}

func (r *Report) written() (files []*File) {
	for i := range r.Files {
		if r.Files[i].Result != nil {
			files = append(files, &r.Files[i])
		}
	}
	return files
}

// Summary says in one line what was written; "" if nothing was.
func (r *Report) Summary() string {
	files := r.written()
	switch len(files) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("Wrote %s (%s, %s)", files[0].Path, files[0].extent(), kilobytes(files[0].Size))
	}
	size := 0
	for _, f := range files {
		size += f.Size
	}
	first, last := files[0].Path, files[len(files)-1].Path
	return fmt.Sprintf("Wrote %d files, %s to %s (%s)", len(files), first, last, kilobytes(size))
}

func (r *Result) extent() string {
	switch {
	case r.Pages == 1:
		return "1 page"
	case r.Pages > 1:
		return fmt.Sprintf("%d pages", r.Pages)
	case r.Frames > 1:
		return fmt.Sprintf("%dx%d, %d frames", r.Width, r.Height, r.Frames)
	}
	return fmt.Sprintf("%dx%d", r.Width, r.Height)
}

func kilobytes(n int) string { return fmt.Sprintf("%d KB", (n+1023)/1024) }

// Warnings returns each warning once. One that only some files have names the first of them.
func (r *Report) Warnings() []string {
	files := r.written()
	counts := map[string]int{}
	for _, f := range files {
		for _, message := range f.Warnings {
			counts[message]++
		}
	}
	var list warn.List
	for _, notice := range r.Notices {
		list.Add("%s", notice)
	}
	for _, f := range files {
		for _, message := range f.Warnings {
			switch counts[message] {
			case 0:
			case len(files):
				list.Add("%s", message)
			case 1:
				list.Add("%s: %s", f.Path, message)
			default:
				list.Add("%s and %d more: %s", f.Path, counts[message]-1, message)
			}
			delete(counts, message)
		}
	}
	return list.Messages()
}

func (r *Report) err(ctx context.Context) error {
	const shown = 5
	var failures []error
	for _, f := range r.Files {
		if f.Err != nil {
			failures = append(failures, f.Err)
		}
	}
	switch {
	case len(failures) == 0:
		return nil
	case len(r.Files) == 1:
		return failures[0]
	case ctx.Err() != nil:
		return fmt.Errorf("%d of %d files were not written: %w", len(failures), len(r.Files), ctx.Err())
	}
	firstFew := errors.Join(failures[:min(len(failures), shown)]...)
	return fmt.Errorf("%d of %d files were not written:\n%w", len(failures), len(r.Files), firstFew)
}
