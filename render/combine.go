package render

import (
	"context"
	"fmt"
	"slices"

	"autoclaw/internal/base/hint"
	"autoclaw/render/internal/pdf"
	"autoclaw/render/internal/warn"
)

// part is one row's pages, or why it has none.
type part struct {
	*pipeline
	err error
}

// combine renders all rows as one PDF. Each starts a page and numbers its own pages, and all share the fonts.
func (r *Renderer) combine(ctx context.Context, plan *plan) (result *Result, err error) {
	defer recoverAsError(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	file := plan.newPDF()
	result = &Result{Format: PDF}
	var warnings warn.List
	var titles, embedded []string
	row := 0
	for pending := range r.parts(ctx, plan) {
		part := <-pending
		if part.err == nil {
			part.err = part.addTo(ctx, file)
		}
		if part.err != nil {
			return nil, plan.locate(row, part.err)
		}
		row++
		result.Pages += part.result.Pages
		if result.Pages > maxPages {
			return nil, hint.Wrap(fmt.Errorf("the rows need more than %d pages", maxPages), "split the data file")
		}
		for _, warning := range part.result.Warnings {
			warnings.Add("%s", warning)
		}
		titles = append(titles, part.info.Title)
		for _, path := range part.Page.Embed {
			if !slices.Contains(embedded, path) {
				embedded = append(embedded, path)
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(slices.Compact(titles)) > 1 {
		file.SetTitle(stem(plan.Output))
	}
	if err := plan.embed(file, embedded, &warnings); err != nil {
		return nil, err
	}
	result.Warnings = warnings.Messages()
	result.Data, err = file.Bytes()
	return result, err
}

// parts lays the rows out on all cores, a few ahead of their reader, who gets them in order.
func (r *Renderer) parts(ctx context.Context, plan *plan) <-chan chan part {
	queue := make(chan chan part, plan.workers())
	go func() {
		defer close(queue)
		for i := range plan.rows {
			pending := make(chan part, 1)
			select {
			case <-ctx.Done():
				return
			case queue <- pending:
			}
			go func() { pending <- r.part(ctx, plan, i) }()
		}
	}()
	return queue
}

func (r *Renderer) part(ctx context.Context, plan *plan, i int) part {
	options, err := plan.options(i)
	if err != nil {
		return part{err: err}
	}
	options.isPart = true
	p, err := r.run(ctx, options)
	return part{p, err}
}

func (p part) addTo(ctx context.Context, file *pdf.Document) error {
	for _, page := range p.pages {
		if err := file.AddPage(ctx, page); err != nil {
			return err
		}
	}
	file.EndPart(p.info, p.root)
	return nil
}
