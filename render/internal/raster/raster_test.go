package raster_test

import (
	"context"
	"errors"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"autoclaw/render/internal/display"
	"autoclaw/render/internal/picture"
	"autoclaw/render/internal/raster"
)

var black = display.Color{A: 255}

func draw(t *testing.T, scale float32, items ...display.Item) *image.RGBA {
	t.Helper()
	img, err := raster.Draw(t.Context(), &display.List{Width: 200, Height: 200, Items: items}, scale)
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func greatestDifference(a, b *image.RGBA) (greatest uint8) {
	for i, v := range a.Pix {
		greatest = max(greatest, max(v, b.Pix[i])-min(v, b.Pix[i]))
	}
	return greatest
}

func TestShapesCoverTheirArea(t *testing.T) {
	square := display.Rect{X: 50.3, Y: 50.6, W: 100, H: 100}
	line := &display.Path{}
	line.MoveTo(display.Point{X: 20, Y: 30})
	line.LineTo(display.Point{X: 80, Y: 110})
	twice := &display.Path{}
	twice.AddRRect(display.RRect{Rect: square})
	twice.AddRRect(display.RRect{Rect: square.Outset(-25)})
	fill := func(s display.Shape) display.Item { return &display.Fill{Shape: s, Paint: black} }
	stroke := func(s display.Shape, pen display.Pen) display.Item {
		pen.Paint = black
		pen.Width = 10
		return &display.Stroke{Shape: s, Pen: pen}
	}
	for name, c := range map[string]struct {
		item display.Item
		area float64
	}{
		"a square":         {fill(square), 10000},
		"a circle":         {fill(display.Ellipse(square)), math.Pi * 2500},
		"a circle cut off": {fill(display.Ellipse(display.Rect{X: -80, Y: 120, W: 160, H: 160})), math.Pi * 1600},
		"non-zero":         {fill(twice), 10000},
		"even-odd":         {fill(&display.Path{Verbs: twice.Verbs, Points: twice.Points, EvenOdd: true}), 7500},
		"a turned clip": {&display.Group{
			Items:     []display.Item{fill(square.Outset(50))},
			Clip:      square,
			Transform: display.Translate(100, -40).Mul(display.Rotate(0.8)),
		}, 10000},
		"a blur": {&display.Group{
			Items:   []display.Item{fill(square)},
			Filters: []display.Filter{display.Blur{Sigma: 12}},
		}, 10000},
		"butt caps":   {stroke(line, display.Pen{}), 1000},
		"square caps": {stroke(line, display.Pen{Cap: display.SquareCap}), 1100},
		"round caps":  {stroke(line, display.Pen{Cap: display.RoundCap}), 1000 + math.Pi*25},
		"dashes":      {stroke(line, display.Pen{Dashes: []float32{30, 10}, DashOffset: 15}), 750},
		"dots": {stroke(line, display.Pen{Cap: display.RoundCap, Dashes: []float32{0, 30}}),
			math.Pi * 100},
		"miter joins":       {stroke(square, display.Pen{}), 4000},
		"bevel joins":       {stroke(square, display.Pen{Join: display.BevelJoin}), 3950},
		"a circle's stroke": {stroke(display.Ellipse(square), display.Pen{}), math.Pi * 1000},
	} {
		for _, scale := range []float32{1, 2.5} {
			img := draw(t, scale, c.item)
			area := 0.0
			for i := 3; i < len(img.Pix); i += 4 {
				area += float64(img.Pix[i]) / 255 / float64(scale*scale)
			}
			if math.Abs(area-c.area) > 5+c.area/500 {
				t.Errorf("%s at scale %v covers %.1f, want %.1f", name, scale, area, c.area)
			}
		}
	}
}

func TestABoxShadowEqualsABlurredBox(t *testing.T) {
	box := display.RRect{
		Rect:  display.Rect{X: 40.5, Y: 50, W: 120, H: 90},
		Radii: [4]display.Point{{X: 40, Y: 40}, {}, {X: 60, Y: 20}, {X: 8, Y: 8}},
	}
	for _, sigma := range []float32{1.5, 2.5, 6, 20} {
		shadow := draw(t, 1, &display.Shadow{Shape: box, Sigma: sigma, Color: black})
		blurred := draw(t, 1, &display.Group{
			Items:   []display.Item{&display.Fill{Shape: box, Paint: black}},
			Filters: []display.Filter{display.Blur{Sigma: sigma}},
		})
		if d := greatestDifference(shadow, blurred); d > 12 {
			t.Errorf("sigma %v: they differ by %d", sigma, d)
		}
	}
}

// maker makes random items, with numbers from a source that may be wild.
type maker struct {
	*rand.Rand
	wild bool
}

func (m maker) number(limit float32) float32 {
	if m.wild && m.IntN(8) == 0 {
		nan, inf := float32(math.NaN()), float32(math.Inf(1))
		return []float32{0, -1, 1e-20, 1e7, -1e7, 3e38, -3e38, nan, inf, -inf}[m.IntN(10)]
	}
	return m.Float32() * limit
}

func (m maker) point(limit float32) display.Point {
	return display.Point{X: m.number(limit), Y: m.number(limit)}
}

func (m maker) color() display.Color {
	alpha := uint8(min(m.IntN(400), 255))
	return display.Color{R: uint8(m.Uint32()), G: uint8(m.Uint32()), B: uint8(m.Uint32()), A: alpha}
}

func (m maker) box() display.RRect {
	radius := m.point(20)
	rect := display.Rect{X: m.number(200) - 30, Y: m.number(200) - 30, W: m.number(80), H: m.number(80)}
	return display.RRect{Rect: rect, Radii: [4]display.Point{radius, {}, radius, radius}}.Fit()
}

func (m maker) paint(depth int) display.Paint {
	switch m.IntN(4) {
	case 0:
		return &display.Gradient{
			Kind: display.GradientKind(m.IntN(3)), From: m.point(200), To: m.point(200), ToRadius: 200 + m.number(90),
			Spread: display.Reflect, Stops: []display.Stop{{Color: m.color()}, {Offset: 1, Color: m.color()}},
		}
	case 1:
		return &display.Pattern{Items: m.items(depth-2, 2), Tile: m.box().Rect}
	}
	return m.color()
}

func (m maker) items(depth, n int) (items []display.Item) {
	for ; n > 0 && depth >= 0; n-- {
		var item display.Item
		switch m.IntN(7) {
		case 0:
			item = &display.Stroke{Shape: m.box(), Pen: display.Pen{
				Paint: m.color(), Width: m.number(9), Cap: display.Cap(m.IntN(3)), Join: display.Join(m.IntN(3)),
				Dashes: []float32{m.number(9), m.number(9)}, DashOffset: m.number(9),
			}}
		case 1:
			item = &display.Shadow{
				Shape: m.box(),
				Box:   m.box(),
				Sigma: m.number(9),
				Color: m.color(),
				Inset: m.IntN(2) == 0,
			}
		case 2:
			gray := image.NewGray(image.Rect(0, 0, 1+m.IntN(99), 1+m.IntN(99)))
			item = &display.Image{Picture: picture.FromImage(gray), Rect: m.box().Rect}
		case 3, 4:
			item = m.group(depth)
		default:
			item = &display.Fill{Shape: m.box(), Paint: m.paint(depth)}
		}
		items = append(items, item)
	}
	return items
}

func (m maker) group(depth int) *display.Group {
	g := &display.Group{Items: m.items(depth-1, 3)}
	for range 2 {
		switch m.IntN(8) {
		case 0:
			g.Transform = display.Rotate(m.number(1)).Mul(display.Scale(0.5+m.number(1), 1))
		case 1:
			g.Clip = m.box()
		case 2:
			g.Filters = []display.Filter{display.Blur{Sigma: m.number(9)}}
		case 3:
			g.Filters = []display.Filter{display.DropShadow{Offset: m.point(9), Sigma: m.number(5), Color: m.color()}}
		case 4:
			g.Mask = &display.Mask{Items: m.items(depth-1, 2)}
		case 5:
			g.Fade, g.Blend = m.number(1), display.Blend(m.IntN(3))
		case 6:
			g.Backdrop = &display.Backdrop{Shape: m.box(), Filters: []display.Filter{display.Blur{Sigma: m.number(9)}}}
		}
	}
	return g
}

// changed returns items with one of them, at any depth, replaced or left out.
func (m maker) changed(items []display.Item) []display.Item {
	if len(items) == 0 {
		return m.items(1, 1)
	}
	i := m.IntN(len(items))
	replacement := m.items(1, m.IntN(3))
	if g, ok := items[i].(*display.Group); ok && m.IntN(4) > 0 {
		copied := *g
		copied.Items = m.changed(g.Items)
		replacement = []display.Item{&copied}
	}
	return slices.Concat(items[:i], replacement, items[i+1:])
}

func TestASequenceEqualsItsFramesDrawnAfresh(t *testing.T) {
	for seed := range uint64(60) {
		m := maker{Rand: rand.New(rand.NewPCG(seed, 0))}
		var sequence raster.Sequence
		items := m.items(2, 8)
		for frame := range 6 {
			got, _, err := sequence.Next(t.Context(), &display.List{Width: 200, Height: 200, Items: items}, 1)
			if err != nil {
				t.Fatal(err)
			}
			if d := greatestDifference(got, draw(t, 1, items...)); d > 10 { // the far tail of a blur may lag
				t.Errorf("seed %d: frame %d is off by %d", seed, frame, d)
				break
			}
			items = m.changed(items)
		}
	}
}

func TestASeriesGivesExactlyWhatDrawDoes(t *testing.T) {
	for seed := range uint64(60) {
		m := maker{Rand: rand.New(rand.NewPCG(seed, 0))}
		var series raster.Series
		template := m.items(2, 8)
		for i := range 5 {
			items := m.changed(template)
			got, err := series.Draw(t.Context(), &display.List{Width: 200, Height: 200, Items: items}, 1)
			if err != nil {
				t.Fatal(err)
			}
			if d := greatestDifference(got, draw(t, 1, items...)); d > 0 {
				t.Errorf("seed %d: picture %d is off by %d", seed, i, d)
				break
			}
		}
	}
}

func TestASequenceRedrawsOnlyWhatMoved(t *testing.T) {
	var sequence raster.Sequence
	for i, want := range [][]image.Rectangle{
		{image.Rect(0, 0, 200, 200)},
		{image.Rect(9, 9, 31, 31), image.Rect(99, 9, 121, 31)},
		{},
	} {
		_, got, err := sequence.Next(t.Context(), &display.List{Width: 200, Height: 200, Items: []display.Item{
			&display.Fill{Shape: display.Rect{W: 200, H: 200}, Paint: black},
			&display.Fill{
				Shape: display.Rect{X: float32(10 + 90*min(i, 1)), Y: 10, W: 20, H: 20},
				Paint: display.Color{R: 255, A: 255},
			},
		}}, 1)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("frame %d: redrew %v, want %v (%v)", i, got, want, err)
		}
	}
}

func TestWildNumbersGiveAnImageOrAnError(t *testing.T) {
	for seed := range uint64(200) {
		m := maker{rand.New(rand.NewPCG(seed, 1)), true}
		img, err := raster.Draw(t.Context(), &display.List{Width: 200, Height: 200, Items: m.items(2, 6)}, 1)
		refused := errors.Is(err, raster.ErrTooManyLayers) || errors.Is(err, display.ErrTooSlow)
		if err == nil && img.Rect != image.Rect(0, 0, 200, 200) || err != nil && !refused {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func TestDrawingStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	square := &display.Fill{Shape: display.Rect{W: 9, H: 9}, Paint: black}
	list := &display.List{Width: 9, Height: 9, Items: []display.Item{square}}
	if _, err := raster.Draw(ctx, list, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
