"""Small reconstructions that the tests of several formats share. Each is one cell, with counts 1, 2 at 10 and 20 µm."""

import shollkit

SWC = """# a stem along x that forks at 15 µm
1 1 0 0 0 2 -1
2 3 2 0 0 0.5 1
3 3 15 0 0 0.5 2
4 3 25 0 0 0.5 3
5 3 15 20 0 0.5 3
"""

ASC = """; V3 text file
(ImageCoords Filename "C:\\\\scans\\\\a (1);.tif" Merge 65535 65535 65535 0)
(Dot (Color RGB (255, 4, 255)) (Name "far; (marker") (0 80 0 1) (0 95 0 1))
("Pia" (Closed) (-90 50 0 1) (90 50 0 1))
("CellBody" (Color Red) (CellBody) (2 0 0 1) (0 2 0 1) (-2 0 0 1) (0 -2 0 1))
( (Color RGB (0, 255, 64)) (Dendrite)
  (2 0 0 1 S1)  ; Root
  <(8 30 0 1)>  ; Spine
  (15 0 0 1)
  (Cross (Name "m") (70 0 0 1))
  ( (25 0 0 1) Normal
  | (15 20 0 1) Incomplete
  )
)
"""

XML = """<?xml version="1.0" encoding="UTF-8"?>
<mbf version="4.0" xmlns="http://www.mbfbioscience.com/2007/neurolucida">
<contour name="Pia" closed="false"><point x="-90" y="50" z="0" d="1"/><point x="90" y="50" z="0" d="1"/></contour>
<contour name="Soma 1" closed="true"><point x="2" y="0" z="0" d="1"/><point x="0" y="2" z="0" d="1"/>
<point x="-2" y="0" z="0" d="1"/><point x="0" y="-2" z="0" d="1"/></contour>
<marker type="Dot"><point x="0" y="80" z="0" d="1"/></marker>
<tree type="Dendrite"><point x="2" y="0" z="0" d="1"/>
<spine><point x="8" y="30" z="0" d="1"/></spine><point x="15" y="0" z="0" d="1"/>
<branch><marker><point x="70" y="0" z="0" d="1"/></marker><point x="25" y="0" z="0" d="1"/></branch>
<branch><point x="15" y="20" z="0" d="1"/></branch></tree>
</mbf>
"""

TRACES = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tracings [ <!ELEMENT tracings (samplespacing,imagesize,path*,fill*)> ]>
<tracings><samplespacing x="0.5" y="0.5" z="1" units="micron"/>
<path id="1" swctype="3" startson="0" startsindex="1"><point x="30" y="40" z="0"/></path>
<path id="0" swctype="3" usefitted="false" fitted="2">
<point xd="0" yd="0" zd="0"/><point xd="15" yd="0" zd="0"/><point xd="25" yd="0" zd="0"/></path>
<path id="2" fittedversionof="0"><point xd="0" yd="0" zd="0"/><point xd="15" yd="0" zd="0"/>
<point xd="35" yd="0" zd="0"/></path>
<fill id="0"><node id="0" x="90" y="0" z="0"/></fill>
</tracings>
"""

HOC = """// pt3dadd(0, 90, 0, 1)
create soma, dend[3]
soma { pt3dclear() pt3dadd(-2, 0, 0, 4) pt3dadd(2, 0, 0, 4) }
{access dend[0]}
{pt3dadd(2, 0, 0, 1)}
{pt3dadd(15, 0, 0, 1)}
dend[1] { pt3dadd(15, 0, 0, 1, 0)
  pt3dadd(25, 0, 0, 1, 0) }
dend [2] { /* traced from its tip */ pt3dadd(15, 20, 0, 1) pt3dadd(15, 0, 0, 1) }
{soma connect dend[0](0), 1}
for i = 1, 1 connect dend[i](0), dend[i-1](1)
connect dend[2](1), dend[0](1)
forall { insert pas }
"""

NDF = "\n".join(
    [
        *["// NeuronJ Data File - DO NOT CHANGE", "1.0", "// Parameters", "2.0", "0.5", "0.5", "micron", "false"],
        *["// Type names and colors", "Default", "4", "Axon", "7", "Dendrite", "1", "// Cluster names", "Default"],
        *["// Tracing N1", "1", "2", "0", "Default", "// Segment 1 of Tracing N1", "0", "0", "30", "0"],
        *["// Segment 2 of Tracing N1", "50", "0"],
        *["// Tracing N2", "2", "2", "0", "Default", "// Segment 1 of Tracing N2", "30", "1", "30", "40"],
        "// End of NeuronJ Data File\n",
    ]
)

ONE_CELL = {".swc": SWC, ".asc": ASC, ".xml": XML, ".traces": TRACES, ".hoc": HOC, ".ndf": NDF}


def saved(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def profiles(path, step=10, **reading):
    """Each cell's counts."""
    return [shollkit.profile(cell, step)["intersections"].tolist() for cell in shollkit.read(path, **reading)]
