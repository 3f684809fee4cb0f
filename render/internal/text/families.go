package text

import (
	"runtime"
	"strings"

	"github.com/go-text/typesetting/language"
)

// All names in this file are folded.

const embeddedFamily = "inter"

// byPlatform splits the list for the system that we run on.
func byPlatform(linux, macOS, windows string) []string {
	switch runtime.GOOS {
	case "darwin":
		return strings.Fields(macOS + " " + linux)
	case "windows":
		return strings.Fields(windows + " " + linux)
	}
	return strings.Fields(linux)
}

// genericFamilies returns what Chromium uses for a generic family, best first, or nil for another name.
func genericFamilies(name string) []string {
	switch name {
	case "sansserif":
		return append(byPlatform("arial", "helvetica", ""), embeddedFamily)
	case "serif", "cursive", "fantasy", "math":
		return byPlatform("timesnewroman notoserif dejavuserif", "times", "")
	case "monospace":
		return byPlatform("notosansmono dejavusansmono couriernew", "menlo", "consolas")
	case "systemui", "sans":
		return append(byPlatform("notosans", "systemfont helveticaneue", "segoeui"), embeddedFamily)
	}
	return nil
}

// metricTwins returns the families that have the same widths as name, which is among them.
func metricTwins(name string) []string {
	switch name {
	case "arial", "helvetica", "arimo":
		return []string{"arial", "liberationsans", "arimo"}
	case "timesnewroman", "times", "tinos":
		return []string{"timesnewroman", "liberationserif", "tinos"}
	case "couriernew", "courier", "cousine":
		return []string{"couriernew", "liberationmono", "cousine"}
	case "calibri":
		return []string{"calibri", "carlito"}
	case "cambria":
		return []string{"cambria", "caladea"}
	}
	return nil
}

// platformFamily reports whether name is one that font stacks list only for some other system to pick up.
func platformFamily(name string) bool {
	switch name {
	case "uisansserif", "uiserif", "uimonospace", "uirounded", "emoji", "applesystem", "blinkmacsystemfont",
		"segoeui", "helveticaneue", "sfmonoregular", "sfmono", "menlo", "monaco", "consolas", "pingfangsc",
		"hiraginosansgb", "applecoloremoji", "segoeuiemoji", "segoeuisymbol", "roboto":
		return true
	}
	return false
}

func emojiFamilies() []string {
	return byPlatform("notocoloremoji", "applecoloremoji", "segoeuiemoji")
}

// cjkRegion returns the suffix of Noto's family for a language, or "" if it is not Chinese, Japanese or Korean.
func cjkRegion(lang string) string {
	base, rest, _ := strings.Cut(strings.ToLower(lang), "-")
	switch {
	case base == "ja":
		return "jp"
	case base == "ko":
		return "kr"
	case base != "zh":
		return ""
	case strings.Contains(rest, "hk"):
		return "hk"
	case strings.Contains(rest, "tw") || strings.Contains(rest, "hant"):
		return "tc"
	}
	return "sc"
}

func cjkFamilies(region string) []string {
	noto := "notosanscjk" + region + " notosans" + region
	switch region {
	case "jp":
		return byPlatform(noto, "hiraginosans", "yugothic meiryo")
	case "kr":
		return byPlatform(noto, "applesdgothicneo", "malgungothic")
	case "tc", "hk":
		return byPlatform(noto, "pingfangtc heititc", "microsoftjhenghei")
	}
	return byPlatform("notosanscjksc notosanssc", "pingfangsc hiraginosansgb", "microsoftyahei")
}

func isCJK(r rune) bool {
	ideographOrKana := r >= 0x2E80 && r <= 0x9FFF || r >= 0xF900 && r <= 0xFAFF || r >= 0x20000 && r <= 0x3FFFF
	hangul := r >= 0xAC00 && r <= 0xD7FF || r >= 0x1100 && r <= 0x11FF
	form := r >= 0xFE30 && r <= 0xFE4F || r >= 0xFF00 && r <= 0xFFEF
	return ideographOrKana || hangul || form
}

// standardFamilies returns the browser's default font for a language, if it may have r.
func standardFamilies(r rune, lang string) []string {
	if region := cjkRegion(lang); region != "" && lang != guessedJapanese {
		return cjkFamilies(region)
	}
	if isCJK(r) {
		return nil
	}
	return byPlatform("timesnewroman", "times", "")
}

// fallbackFamilies returns the installed families that may have r, in Chromium's order.
func fallbackFamilies(r rune, lang string) []string {
	if isCJK(r) {
		return cjkFamilies(cjkRegion(lang))
	}
	if language.LookupScript(r) == language.Hebrew || language.LookupScript(r) == language.Arabic {
		return byPlatform("dejavusans notosansarabic notosanshebrew", "geezapro lucidagrande", "segoeui")
	}
	names := byPlatform("notosans dejavusans "+embeddedFamily, "applesymbols", "segoeuisymbol")
	if script := scriptName(r); script != "" {
		return append(names, "notosans"+fold(script))
	}
	return append(names, "notosanssymbols", "notosanssymbols2", "notosansmath", "notosanscjksc")
}
