package css

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	bulletStyles  = "disc circle square disclosure-open disclosure-closed"
	chineseStyles = "cjk-ideographic simp-chinese-informal trad-chinese-informal"
)

// counterText writes n in a counter style. An unknown style gives decimal.
func counterText(style string, n int) (text string, known bool) {
	if i := indexOf(style, bulletStyles); i >= 0 {
		return string([]rune("•◦▪▾▸")[i]), true
	}
	switch style {
	case "none":
		return "", true
	case "decimal":
	case "decimal-leading-zero":
		text = fmt.Sprintf("%02d", n)
	case "lower-alpha", "lower-latin":
		text = alphabetic(n, "abcdefghijklmnopqrstuvwxyz")
	case "upper-alpha", "upper-latin":
		text = alphabetic(n, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	case "lower-greek":
		text = alphabetic(n, "αβγδεζηθικλμνξοπρστυφχψω")
	case "lower-roman":
		text = strings.ToLower(roman(n))
	case "upper-roman":
		text = roman(n)
	case "cjk-decimal":
		text = inDigits(n, "〇一二三四五六七八九")
	case "arabic-indic":
		text = inDigits(n, "٠١٢٣٤٥٦٧٨٩")
	default:
		if !among(style, chineseStyles) {
			return strconv.Itoa(n), false
		}
		text = chinese(n)
	}
	if text == "" { // out of the style's range
		text = strconv.Itoa(n)
	}
	return text, true
}

func markerText(style string, n int) string {
	text, _ := counterText(style, n)
	switch {
	case among(style, bulletStyles):
		return text + " "
	case among(style, chineseStyles) || style == "cjk-decimal":
		return text + "、"
	}
	return text + ". "
}

func alphabetic(n int, alphabet string) (text string) {
	letters := []rune(alphabet)
	for ; n > 0; n = (n - 1) / len(letters) {
		text = string(letters[(n-1)%len(letters)]) + text
	}
	return text
}

func inDigits(n int, digits string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' {
			return r
		}
		return []rune(digits)[r-'0']
	}, strconv.Itoa(n))
}

func roman(n int) (text string) {
	if n >= 4000 {
		return ""
	}
	symbols := strings.Fields("M CM D CD C XC L XL X IX V IV I")
	for i, worth := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		for ; n >= worth; n -= worth {
			text += symbols[i]
		}
	}
	return text
}

func chinese(n int) (text string) {
	if n < 0 || n > 9999 {
		return ""
	}
	digits := []rune(inDigits(n, "零一二三四五六七八九"))
	for i, digit := range digits {
		switch {
		case digit != '零':
			text += string(digit) + []string{"", "十", "百", "千"}[len(digits)-1-i]
		case !strings.HasSuffix(text, "零"):
			text += "零"
		}
	}
	if n >= 10 && n < 20 {
		text = strings.TrimPrefix(text, "一")
	}
	if n > 0 {
		text = strings.TrimSuffix(text, "零")
	}
	return text
}
