"""Makes the test fonts with fontTools. The web fonts are cut from Inter: see ../inter/LICENSE."""

import struct
import zlib

from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont, newTable
from fontTools.ttLib.tables.sbixGlyph import Glyph
from fontTools.ttLib.tables.sbixStrike import Strike

for flavor in ("woff", "woff2"):
    font = TTFont("../inter/Inter.ttf")
    cutter = subset.Subsetter()
    cutter.populate(text="AVé ")
    cutter.subset(font)
    font.flavor = flavor
    font.save("web." + flavor)


def square(side):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    for point in ((0, side), (side, side), (side, 0)):
        pen.lineTo(point)
    pen.closePath()
    return pen.glyph()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


# A is COLR version 0, B is version 1, C is sbix and D is plain.
names = [".notdef", "A", "B", "C", "D"]
builder = FontBuilder(1000)
builder.setupGlyphOrder(names)
builder.setupCharacterMap({ord(name): name for name in names[1:]})
builder.setupGlyf({name: square(500) for name in names})
builder.setupHorizontalMetrics({name: (1000, 0) for name in names})
builder.setupHorizontalHeader(ascent=800, descent=-200)
builder.setupNameTable({"familyName": "Colour Test", "styleName": "Regular", "fullName": "Colour Test"})
builder.setupOS2()
builder.setupCPAL([[(1, 0, 0, 1), (0, 0, 1, 1)]])
line = {"ColorStop": [(0, 0), (1, 1)]}
gradient = {"Format": 4, "ColorLine": line, "x0": 0, "y0": 0, "x1": 500, "y1": 0, "x2": 0, "y2": 500}
moved = {"Format": 14, "dx": 250, "dy": 0, "Paint": {"Format": 10, "Glyph": "D", "Paint": gradient}}
builder.setupCOLR({"A": [("D", 1), ("D", 0xFFFF)], "B": moved})
png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 1, 8, 0, 0, 0, 0))
png += chunk(b"IDAT", zlib.compress(b"\0\0\xff")) + chunk(b"IEND", b"")
strike = Strike(ppem=4)
strike.glyphs["C"] = Glyph("C", graphicType="png ", imageData=png, originOffsetX=1, originOffsetY=1)
builder.font["sbix"] = newTable("sbix")
builder.font["sbix"].strikes[4] = strike
builder.save("color.ttf")
