package encode

import (
	"encoding/binary"
	"fmt"
	"image"
	"slices"
)

// AnimationFormat is a file format for animations.
type AnimationFormat uint8

// The formats. All loop for ever.
const (
	AnimatedWebP AnimationFormat = iota
	GIF
	APNG
)

// Animation encodes frames as they are added, each only where it differs from
// the last. A frame that differs nowhere prolongs the last.
type Animation struct {
	format AnimationFormat
	fps    int
	work   *workspace
	shown  bitmap            // what the frames so far leave on the screen
	stale  []image.Rectangle // where that may differ from the image last added
	frames []frame
	added  int
}

type frame struct {
	area  image.Rectangle
	data  []byte
	start int  // in frames of the source
	blend bool // transparent pixels leave the screen as it is
	erase bool // the area is cleared when the frame's time is over
}

// NewAnimation starts an animation of the given size in pixels.
func NewAnimation(format AnimationFormat, width, height, fps int) (*Animation, error) {
	if format == AnimatedWebP {
		if err := checkWebPSize(width, height); err != nil {
			return nil, err
		}
	}
	if min(width, height, fps) < 1 || max(width, height, fps) > 0xffff {
		return nil, fmt.Errorf("cannot animate %dx%d pixels at %d frames a second", width, height, fps)
	}
	shown := bitmap{make([]uint32, width*height), width, height}
	return &Animation{format: format, fps: fps, work: newWorkspace(), shown: shown}, nil
}

// Add adds a frame, which outside the changed areas must equal the one before.
func (a *Animation) Add(img *image.RGBA, changed []image.Rectangle) {
	b := bitmapOf(img)
	start := a.added
	a.added++
	area := image.Rect(0, 0, b.width, b.height)
	if len(a.frames) == 0 {
		a.stale = append(a.stale, area)
	} else {
		a.stale = append(a.stale, changed...)
		// Browsers slow down a GIF whose frames are shorter than two hundredths.
		if a.format == GIF && a.ticks(a.frames[len(a.frames)-1].start, start, 100) < 2 {
			return
		}
		area = image.Rectangle{}
		for i := range a.stale {
			a.stale[i] = a.difference(b, a.stale[i])
			area = area.Union(a.stale[i])
		}
	}
	if !area.Empty() {
		a.frames = append(a.frames, a.encode(b, area, start))
	}
	for _, area := range a.stale {
		for y := area.Min.Y; y < area.Max.Y; y++ {
			copy(a.shown.part(area, y), b.part(area, y))
		}
	}
	a.stale = a.stale[:0]
}

// encode makes a frame of an area that holds all that is stale.
func (a *Animation) encode(b bitmap, area image.Rectangle, start int) frame {
	f := frame{area: area, start: start}
	switch a.format {
	case AnimatedWebP:
		f.area.Min = image.Pt(area.Min.X&^1, area.Min.Y&^1) // the format halves offsets
		var patch bitmap
		patch, f.blend = a.patch(b, f.area)
		f.data = appendRIFF(nil, "VP8L", a.work.lossless(patch, false))
	case APNG:
		var patch bitmap
		patch, f.blend = a.patch(b, f.area)
		f.data = slices.Clone(a.work.deflatePixels(patch, 4))
	case GIF:
		f.area = a.eraseForGIF(b, area)
		patch, _ := a.changes(b, f.area)
		f.data = a.work.gifImage(patch)
	}
	return f
}

// part returns the pixels of row y that lie within area.
func (b bitmap) part(area image.Rectangle, y int) []uint32 { return b.row(y)[area.Min.X:area.Max.X] }

// difference returns the smallest part of area that holds all changes.
func (a *Animation) difference(b bitmap, area image.Rectangle) (changed image.Rectangle) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		now := b.part(area, y)
		before := a.shown.part(area, y)
		from := matchLen(now, before)
		to := len(now)
		if from == to {
			continue
		}
		for area.Min.X+to > changed.Max.X && now[to-1] == before[to-1] {
			to--
		}
		changed = changed.Union(image.Rect(area.Min.X+from, y, area.Min.X+max(to, from+1), y+1))
	}
	return changed
}

// crop returns a copy of the area, not premultiplied.
func (a *Animation) crop(b bitmap, area image.Rectangle) bitmap {
	out := a.newPatch(area)
	for y := range out.height {
		row := out.row(y)
		for x, p := range b.part(area, area.Min.Y+y) {
			row[x] = unpremultiply(p)
		}
	}
	return out
}

func (a *Animation) newPatch(area image.Rectangle) bitmap {
	a.work.straight = resize(a.work.straight, area.Dx()*area.Dy())
	clear(a.work.straight)
	return bitmap{a.work.straight, area.Dx(), area.Dy()}
}

// changes is like crop, but leaves transparent what is already shown. It also
// reports whether all the other pixels are opaque.
func (a *Animation) changes(b bitmap, area image.Rectangle) (bitmap, bool) {
	out := a.newPatch(area)
	all := ^uint32(0)
	for _, stale := range a.stale {
		for y := stale.Min.Y; y < stale.Max.Y; y++ {
			row := out.part(stale.Sub(area.Min), y-area.Min.Y)
			now := b.part(stale, y)
			before := a.shown.part(stale, y)
			for x := 0; x < len(now); {
				for x += matchLen(now[x:], before[x:]); x < len(now) && now[x] != before[x]; x++ {
					row[x] = unpremultiply(now[x])
					all &= now[x]
				}
			}
		}
	}
	return out, all>>24 == 255
}

// patch returns what to draw in area, and whether to blend it or replace with it.
func (a *Animation) patch(b bitmap, area image.Rectangle) (bitmap, bool) {
	if len(a.frames) > 0 {
		if changes, opaque := a.changes(b, area); opaque {
			return changes, true
		}
	}
	return a.crop(b, area), false
}

// ticks returns the time between two frames of the source, rounded such that
// the times add up.
func (a *Animation) ticks(from, to, perSecond int) int {
	at := func(frame int) int { return (2*frame*perSecond + a.fps) / (2 * a.fps) }
	return at(to) - at(from)
}

// duration returns how long frame i is shown.
func (a *Animation) duration(i, perSecond int) int {
	end := a.added
	if i+1 < len(a.frames) {
		end = a.frames[i+1].start
	}
	return a.ticks(a.frames[i].start, end, perSecond)
}

// Bytes ends the animation, which must have a frame, and returns its file.
func (a *Animation) Bytes() []byte {
	if a.work != nil {
		a.work.release()
		a.work = nil
	}
	switch a.format {
	case GIF:
		return a.gifFile()
	case APNG:
		return a.pngFile()
	}
	return a.webpFile()
}

func (a *Animation) webpFile() []byte {
	const hasAlpha, hasAnimation, replace = 0x10, 0x02, 0x02
	triples := func(numbers ...int) (out []byte) {
		for _, n := range numbers {
			out = append(out, byte(n), byte(n>>8), byte(n>>16))
		}
		return out
	}
	canvas := triples(a.shown.width-1, a.shown.height-1)
	out := appendRIFF(nil, "VP8X", append([]byte{hasAlpha | hasAnimation, 0, 0, 0}, canvas...))
	out = appendRIFF(out, "ANIM", make([]byte, 6))
	for i, f := range a.frames {
		flags := []byte{replace}
		if f.blend {
			flags[0] = 0
		}
		milliseconds := min(a.duration(i, 1000), 1<<24-1)
		header := triples(f.area.Min.X/2, f.area.Min.Y/2, f.area.Dx()-1, f.area.Dy()-1, milliseconds)
		out = appendRIFF(out, "ANMF", slices.Concat(header, flags, f.data))
	}
	return webpFile(out)
}

func (a *Animation) pngFile() []byte {
	out := appendChunk(pngHeader(a.shown.width, a.shown.height, pngRGBA), "acTL", bigEndian(len(a.frames), 0))
	for i, f := range a.frames {
		timing := binary.BigEndian.AppendUint16(nil, uint16(min(a.duration(i, a.fps), 0xffff)))
		timing = append(binary.BigEndian.AppendUint16(timing, uint16(a.fps)), 0, 0)
		if f.blend {
			timing[5] = 1
		}
		placement := bigEndian(max(2*i-1, 0), f.area.Dx(), f.area.Dy(), f.area.Min.X, f.area.Min.Y)
		out = appendChunk(out, "fcTL", placement, timing)
		if i == 0 {
			out = appendChunk(out, "IDAT", f.data)
		} else {
			out = appendChunk(out, "fdAT", bigEndian(2*i), f.data)
		}
	}
	return appendChunk(out, "IEND")
}
