#!/bin/sh
# Makes Inter.ttf from InterVariable.woff2 of Inter 4.1 (npm: inter-ui 4.1.1), with fontTools.
# It keeps the standard characters and the weight axis. It drops the display sizes, and
# the contextual alternates, which slow shaping and turn "3x4" into a product.
set -e
python3 -m fontTools.varLib.instancer -q "$1" opsz=14 -o text.woff2
python3 -m fontTools.subset text.woff2 --output-file=Inter.ttf --no-hinting --notdef-outline \
	--unicodes=0-DFFF,F900-FFFF --name-IDs='*' --drop-tables+=STAT,DSIG \
	--layout-features=ccmp,locl,kern,mark,mkmk,tnum,pnum,zero,frac,numr,dnom,sups,subs,case,ss01,ss02,ss03,cv02,cv03,cv04,cv11
rm text.woff2
