package renderbench

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// cardRows is the length of a card's long run. Each of its rows has another photo and avatar.
const cardRows = 21

// writePictures puts the cards' photos and avatars in dir, unless they are there.
func writePictures(dir string) error {
	for i := range cardRows {
		for name, size := range map[string]image.Point{"photo": {1280, 853}, "avatar": {256, 256}} {
			path := filepath.Join(dir, fmt.Sprintf("%s-%d.jpg", name, i))
			if _, err := os.Stat(path); err == nil {
				continue
			}
			var file bytes.Buffer
			if err := jpeg.Encode(&file, photo(size, uint64(i)), &jpeg.Options{Quality: 85}); err != nil {
				return err
			}
			if err := os.WriteFile(path, file.Bytes(), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// photo stands in for a photograph: hills under a sky, with detail at every scale and some grain.
func photo(size image.Point, seed uint64) image.Image {
	random := rand.New(rand.NewPCG(seed, 3))
	var field noise
	for i := range field {
		field[i] = random.Float64() - 0.5
	}
	tints := [2][3]float64{{130, 170, 220}, {90, 110, 60}}
	for i := range 6 {
		tints[i/3][i%3] += 50 * (random.Float64() - 0.5)
	}
	img := image.NewRGBA(image.Rectangle{Max: size})
	for x := range size.X {
		u := float64(x) / float64(size.X) * 4
		horizon := float64(size.Y) * (0.4 + 0.3*field.fractal(u, 99, 7, 0.5))
		for y := range size.Y {
			v := float64(y) / float64(size.X) * 4
			tint := tints[0]
			light := 50 * field.fractal(u, 2*v, 5, 0.5)
			if float64(y) > horizon {
				tint = tints[1]
				light = 90 * field.fractal(u, v, 8, 0.85)
			}
			light += 6 * (random.Float64() - 0.5)
			hue := 50 * field.fractal(u+40, v, 4, 0.7)
			pixel := img.Pix[img.PixOffset(x, y):]
			for c, shift := range [3]float64{hue, 0, -hue / 2} {
				pixel[c] = uint8(min(max(tint[c]+light+shift, 0), 255))
			}
			pixel[3] = 255
		}
	}
	return img
}

// noise is a square of random values, which repeats.
type noise [256 * 256]float64

func (n *noise) at(x, y float64) float64 {
	left, dx := math.Modf(x)
	top, dy := math.Modf(y)
	row := func(y int) float64 {
		return n[y&255<<8|int(left)&255]*(1-dx) + n[y&255<<8|int(left+1)&255]*dx
	}
	return row(int(top))*(1-dy) + row(int(top)+1)*dy
}

// fractal sums octaves of noise, each weaker by the given factor.
func (n *noise) fractal(x, y float64, octaves int, factor float64) (sum float64) {
	weight := 1.0
	for range octaves {
		sum += weight * n.at(x, y)
		x, y = 2*x+17, 2*y+31
		weight *= factor
	}
	return sum
}
