package text_test

import (
	"fmt"
	"testing"

	"autoclaw/internal/testenv"
	"autoclaw/render/internal/text"
)

func needSystemFonts(t testing.TB) {
	t.Helper()
	set := text.NewLibrary().NewSet()
	for _, name := range []string{"Liberation Sans", "DejaVu Sans", "Noto Sans Regular", "Noto Sans CJK SC", "Noto Color Emoji"} {
		if !set.AddLocal(name, text.FontFace{Family: "x"}) {
			testenv.Missing(t, "the font "+name)
		}
	}
}

// BenchmarkFirstUse measures what a new process pays for its first line of text.
func BenchmarkFirstUse(b *testing.B) {
	for _, c := range []struct{ family, text string }{
		{"Inter", "Hello, world"}, {"sans-serif", "Hello, world"}, {"system-ui", "Hello, world"}, {"Absent", "Hello"},
		{"Inter", "你好，世界"}, {"Inter", "🎉"},
	} {
		b.Run(c.family+" "+c.text, func(b *testing.B) {
			for b.Loop() {
				for _, run := range text.NewLibrary().NewSet().Font(text.Query{Families: []string{c.family}, Size: 16, Weight: 700}).Shape(c.text, false) {
					for _, g := range run.Glyphs {
						run.Face.Outline(g.ID)
						run.Face.Color(g.ID)
					}
				}
			}
		})
	}
}

func BenchmarkNewWord(b *testing.B) {
	for _, family := range []string{"Inter", "sans-serif", "system-ui"} {
		b.Run(family, func(b *testing.B) {
			font := text.NewLibrary().NewSet().Font(text.Query{Families: []string{family}, Size: 16, Weight: 500})
			for i := 0; b.Loop(); i++ {
				font.Shape(fmt.Sprintf("$%d.50", i), false)
			}
		})
	}
}
