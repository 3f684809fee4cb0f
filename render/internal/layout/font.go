package layout

import (
	"autoclaw/render/internal/css"
	"autoclaw/render/internal/text"
)

// font is a style's font and the room that its text takes on a line.
type font struct {
	*text.Font
	text.Metrics
	style *css.Style
	strut extent // with the leading
}

func (b *builder) font(s *css.Style) *font {
	if f := b.known[s]; f != nil {
		return f
	}
	f := &font{style: s, Font: b.fonts.Font(query(s))}
	f.Metrics = f.Font.Metrics()
	f.strut = f.withLeading(f.Metrics)
	b.known[s] = f
	return f
}

// withLeading spreads the line height around a face's ascent and descent.
func (f *font) withLeading(m text.Metrics) extent {
	height := m.Ascent + m.Descent + round(m.LineGap)
	if !f.style.LineHeight.Normal {
		height = snap(f.style.LineHeight.Resolve(f.style.Font.Size) + unit/8)
	}
	ascent := m.Ascent + floor((height-m.Ascent-m.Descent)/2)
	return extent{ascent, height - ascent}
}

// reach returns the room for a run. Fallback faces count only if the line height is normal.
func (f *font) reach(run *text.Run) extent {
	if !f.style.LineHeight.Normal || run.Face == nil {
		return f.strut
	}
	return f.strut.union(f.withLeading(run.Face.Metrics(run.Size)))
}

func query(s *css.Style) text.Query {
	settings := func(list []css.FontSetting) (out []text.Setting) {
		for _, setting := range list {
			out = append(out, text.Setting(setting))
		}
		return out
	}
	f := &s.Font
	return text.Query{
		Families: f.Families, Size: f.Size, Weight: f.Weight, Stretch: f.Stretch, Italic: f.Italic, SmallCaps: f.SmallCaps,
		Lang: s.Lang, Features: settings(f.Features), Variations: settings(f.Variations),
		LetterSpacing: s.LetterSpacing, WordSpacing: s.WordSpacing,
	}
}
