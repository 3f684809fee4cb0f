package codes

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"rsc.io/qr/coding"
)

// correction lets a code be read with 15% of it lost. Payment codes ask for this level.
const correction = coding.M

// utf8Mark is the segment (ECI 26) that says the text is UTF-8. Without it, scanners guess.
type utf8Mark struct{}

func (utf8Mark) Check() error            { return nil }
func (utf8Mark) Bits(coding.Version) int { return 12 }

func (utf8Mark) Encode(bits *coding.Bits, _ coding.Version) {
	bits.Write(0b0111, 4)
	bits.Write(26, 8)
}

func segmentsOf(content string) []coding.Encoding {
	switch {
	case coding.Num(content).Check() == nil:
		return []coding.Encoding{coding.Num(content)}
	case coding.Alpha(content).Check() == nil:
		return []coding.Encoding{coding.Alpha(content)}
	case strings.ContainsFunc(content, func(r rune) bool { return r > 127 }):
		return []coding.Encoding{utf8Mark{}, coding.String(content)}
	}
	return []coding.Encoding{coding.String(content)}
}

// smallestVersion returns 0 if no code is large enough.
func smallestVersion(segments []coding.Encoding) coding.Version {
	for version := coding.Version(coding.MinVersion); version <= coding.MaxVersion; version++ {
		bits := 0
		for _, segment := range segments {
			bits += segment.Bits(version)
		}
		if bits <= 8*version.DataBytes(correction) {
			return version
		}
	}
	return 0
}

// knownPlans keeps the plans of each version, since making them costs more than filling them.
var knownPlans sync.Map

// plansOf returns the layouts of a version, one for each mask.
func plansOf(version coding.Version) ([]*coding.Plan, error) {
	if known, ok := knownPlans.Load(version); ok {
		return known.([]*coding.Plan), nil
	}
	var plans []*coding.Plan
	for mask := range coding.Mask(8) {
		plan, err := coding.NewPlan(version, correction, mask)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	knownPlans.Store(version, plans)
	return plans, nil
}

func drawQR(content string) ([]byte, error) {
	segments := segmentsOf(content)
	version := smallestVersion(segments)
	if version == 0 {
		return nil, fmt.Errorf("a QR code holds about 2,300 bytes, and this text has %d", len(content))
	}
	plans, err := plansOf(version)
	if err != nil {
		return nil, err
	}
	var best *coding.Code
	least := math.MaxInt
	for _, plan := range plans {
		code, err := plan.Encode(segments...)
		if err != nil {
			return nil, err
		}
		if points := penalty(code); points < least {
			best = code
			least = points
		}
	}
	return grid{best.Size, best.Size, best.Black, "QR code: " + content}.svg(), nil
}

// penalty scores what makes a code hard to scan, with the weights of ISO 18004: long runs, solid blocks,
// look-alikes of the corner marks, and an uneven share of black.
func penalty(code *coding.Code) (points int) {
	dark := 0
	for i := range code.Size {
		points += linePenalty(code.Size, func(j int) bool { return code.Black(j, i) })
		points += linePenalty(code.Size, func(j int) bool { return code.Black(i, j) })
		for j := range code.Size {
			black := code.Black(i, j)
			if black {
				dark++
			}
			solid := black == code.Black(i-1, j) && black == code.Black(i, j-1) && black == code.Black(i-1, j-1)
			if i > 0 && j > 0 && solid {
				points += 3
			}
		}
	}
	excess := 100*dark/(code.Size*code.Size) - 50
	return points + max(excess, -excess)/5*10
}

func linePenalty(size int, isBlack func(int) bool) (points int) {
	window, run := 0, 0 // the last 11 modules, and how many are alike
	for i := range size {
		module := 0
		if isBlack(i) {
			module = 1
		}
		if module != window&1 {
			run = 0
		}
		run++
		window = (window<<1 | module) & (1<<11 - 1)
		switch {
		case run == 5:
			points += 3
		case run > 5:
			points++
		}
		if window == 0b10111010000 || window == 0b00001011101 {
			points += 40
		}
	}
	return points
}
