package chromium

import "testing"

func TestReportsBoxesAndPixels(t *testing.T) {
	browser := Start(t)
	browser.Load(`<!doctype html><body style="margin:0">`, 40, 30)
	boxes := browser.Boxes(`<div style="margin-left:5px;height:10px;background:red"></div><p hidden></p>`)[0]
	if len(boxes) != 2 || *boxes[0] != (Box{5, 0, 35, 10}) || boxes[1] != nil {
		t.Errorf("boxes = %v", boxes)
	}
	shot := browser.Screenshot()
	if r, g, _, _ := shot.At(6, 6).RGBA(); r != 0xffff || g != 0 || shot.Bounds().Dx() != 40 {
		t.Errorf("pixel = %v in %v, want red in 40x30", shot.At(6, 6), shot.Bounds())
	}
}
