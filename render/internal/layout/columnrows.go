package layout

import (
	"autoclaw/render/internal/css"
	"autoclaw/render/internal/display"
)

// columnRow is an attempt to fill a row with columns of one height.
type columnRow struct {
	columns  []Box
	height   float32
	capacity float32 // the height before it shrank to the content
	rest     *breakToken
	appeal   appeal // of the worst break
	forced   int    // how many of the breaks are
	shortage float32
	tallest  float32 // what is unbreakable in it, when measuring
}

func (r *columnRow) meetsSpanner() bool { return r.rest != nil && r.rest.spanner != nil }

// rowFiller fills one row of columns.
type rowFiller struct {
	*columnSplitter
	flow      *Box
	outer     room
	maxHeight float32
	// goesOn is set if the content that the columns cannot hold goes on in the
	// next outer fragmentainer. Otherwise it makes more columns.
	goesOn bool
	// wraps is set if columns that forced breaks add make another row, since paper cannot show them at the side.
	wraps bool
}

// isFull reports whether forced breaks have ended every column of a row that wraps.
func (f *rowFiller) isFull(row *columnRow) bool { return f.wraps && row.forced >= f.set.count }

// addRow adds a row of columns, and reports whether what follows it can be in this piece.
func (c *columnSplitter) addRow() bool {
	y := c.end + c.margins.sum()
	f := rowFiller{columnSplitter: c, flow: c.layoutFlow(), outer: c.roomAt(y)}
	if c.at.flow != nil && c.at.flow.box.W != f.flow.W {
		c.at.flow = c.at.flow.movedTo(f.flow)
	}
	own := max(c.box.maxH-c.box.edges().Bottom-c.token.consumed-y, 0)
	f.goesOn = !c.isEndless() && own > f.outer.left+slack
	f.maxHeight = min(own, endless)
	if f.goesOn {
		f.maxHeight = max(f.outer.left, 0)
	}
	f.wraps = c.box.source.onPaper && c.isEndless() && own > endless/2
	row := f.fill()
	continues := row.rest != nil && !row.meetsSpanner() && !f.isFull(&row)
	// The next outer fragmentainer may have room for better breaks.
	mayImprove := continues || f.goesOn && !f.outer.atStart()
	if mayImprove && c.previous != nil {
		before := c.appealOf(c.breakValue(c.previous, true))
		if row.appeal < before || continues && f.maxHeight <= 0 {
			c.appeal = min(c.appeal, before)
			return false
		}
	}
	if mayImprove {
		c.appeal = min(c.appeal, row.appeal)
	}
	if continues {
		c.shortage = min(c.shortage, row.shortage)
		if row.rest.forced == css.BreakPage {
			c.rest.breakCause = row.rest.breakCause
		}
	}
	c.placeRow(&row, y)
	c.at.flow = row.rest
	c.at.done = row.rest == nil
	if row.meetsSpanner() {
		c.at.spanner = row.rest.spanner
	}
	return !continues
}

// layoutFlow returns the content as one long column.
func (c *columnSplitter) layoutFlow() *Box {
	sp := c.innerSpace(c.set.width)
	sp.fitWidth = exact
	if sp.height != indefinite {
		sp.fitHeight = exact // for percentages
	}
	box := c.box.source.children[0].layout(sp).Box
	box.H = box.contentH
	box.minH, box.maxH = 0, unlimited
	return &box
}

func (c *columnSplitter) placeRow(row *columnRow, y float32) {
	rule := &c.box.Style.ColumnRule
	c.lastRow = len(c.rules)
	for i := range row.columns {
		column := &row.columns[i]
		column.X = c.set.x(i)
		column.H = row.height
		column.maxH = row.capacity
		c.add(column, y)
		if i > 0 && rule.Width > 0 {
			middle := (c.set.x(i-1) + c.set.x(i) + c.set.width) / 2
			line := display.Rect{X: middle - rule.Width/2, Y: y, W: rule.Width, H: row.height}
			c.rules = append(c.rules, Rule{line, true, rule})
		}
	}
	if row.height > 0 { // the margins of spanners collapse through an empty row
		c.end = y + row.height
		c.margins = collapsedMargins{}
		c.filled = true
		c.previous = nil
	}
}

// fill fills the columns one after the other, or balances them.
func (f *rowFiller) fill() columnRow {
	balances := !f.box.Style.ColumnFillAuto || f.measuring && f.maxHeight > endless/2
	if balances && !f.goesOn {
		return f.balance()
	}
	row := f.try(f.maxHeight, false)
	if row.meetsSpanner() || balances && (row.rest == nil || row.rest.forced == css.BreakPage) {
		return f.balance()
	}
	if f.heights.height == indefinite && (row.rest == nil || row.height > endless/2) {
		var tallest float32
		for i := range row.columns {
			tallest = max(tallest, row.columns[i].overflowBottom())
		}
		row.height = min(row.height, tallest)
	}
	return row
}

// balance finds the lowest columns that hold the content without a bad break.
func (f *rowFiller) balance() columnRow {
	height := f.leastHeight()
	for try := 0; ; try++ {
		row := f.try(min(height, f.maxHeight), false)
		complete := row.rest == nil || row.meetsSpanner() || row.rest.forced == css.BreakPage
		if complete && len(row.columns) <= f.set.count && row.appeal == perfect || height >= f.maxHeight {
			return row
		}
		switch {
		case row.forced+1 >= f.set.count && f.goesOn:
			height = f.maxHeight
		case row.forced+1 >= f.set.count, row.shortage >= unlimited:
			return row
		default:
			// The least growth that moves a break is exact but may be slow, so the steps lengthen.
			height += max(snapUp(row.shortage), height*float32(max(try-12, 0))/64)
		}
	}
}

// leastHeight returns the height of columns that could break anywhere but in what is unbreakable.
func (f *rowFiller) leastHeight() float32 {
	row := f.try(endless, true)
	if f.measuring {
		f.tallestUnbreakable = max(f.tallestUnbreakable, row.tallest)
	}
	// Each stretch between forced breaks has a column. The tallest get those that are left.
	stretches := row.columns[:min(len(row.columns), f.set.count)]
	extra := make([]float32, len(stretches))
	tallest := func() (index int, height float32) {
		for i := range stretches {
			if own := stretches[i].H / (extra[i] + 1); own > height {
				index, height = i, own
			}
		}
		return index, height
	}
	for range f.set.count - len(stretches) {
		index, _ := tallest()
		extra[index]++
	}
	_, height := tallest()
	return max(snapUp(height), row.tallest)
}

// try fills columns of a height until the content or the row ends.
func (f *rowFiller) try(height float32, measuring bool) columnRow {
	row := columnRow{height: height, capacity: height, rest: f.at.flow, appeal: perfect}
	column := &fragmentainer{column: true, paged: f.paged, nesting: f.nesting + 1, shortage: unlimited}
	column.measuring = measuring
	r := room{fragmentainer: column, left: max(height, 1), full: max(height, 1), page: f.page}
	if f.goesOn && height == f.maxHeight {
		// What does not fit here may fit in the next outer fragmentainer.
		r.full = max(r.full, f.outer.full)
		r.left = max(height, share(f.outer.atStart()))
		column.splitsTall = f.splitsTall
	}
	for {
		if len(row.columns) == maxColumns-1 && !f.goesOn {
			r.fragmentainer = &fragmentainer{nesting: maxColumnNesting}
			r.left, r.full = endless, endless
		}
		p := r.split(f.flow, row.rest)
		if len(row.columns) > 0 && r.full > r.left+slack && p.appeal < row.appeal {
			break // the next outer fragmentainer has room for a better break
		}
		if measuring {
			p.H = p.overflowBottom()
		}
		row.columns = append(row.columns, p.Box)
		row.rest = p.rest
		row.appeal = min(row.appeal, p.appeal)
		if p.rest == nil || p.rest.spanner != nil || p.rest.forced == css.BreakPage {
			break
		}
		if p.rest.forced == css.BreakColumn {
			row.forced++
		}
		if f.goesOn && len(row.columns) >= f.set.count || f.isFull(&row) {
			break
		}
	}
	row.shortage = column.shortage
	row.tallest = column.tallestUnbreakable
	return row
}
