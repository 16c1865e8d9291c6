import gzip

import pytest

import shollkit
from shollkit.arbor import APICAL, AXON, BASAL
from shollkit.errors import InputError
from tests.io.examples import ASC, HOC, NDF, ONE_CELL, TRACES, XML, profiles, saved


@pytest.mark.parametrize("suffix", ONE_CELL)
def test_one_cell_gives_one_profile_in_every_format(tmp_path, suffix):
    path = saved(tmp_path, f"a{suffix}", ONE_CELL[suffix])
    [cell] = shollkit.read(path)
    assert profiles(path) == [[1, 2]]
    assert cell.center.tolist() == [0, 0, 0]
    assert set(cell.edge_kind) == {BASAL}
    assert (cell.parent == -1).sum() == 1


@pytest.mark.parametrize("suffix", ONE_CELL)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_encodings_and_line_ends_change_nothing(tmp_path, suffix, encoding, line_end):
    text = ONE_CELL[suffix].replace("\n", line_end).replace("UTF-8", encoding.removesuffix("-sig"))
    assert profiles(saved(tmp_path, f"a{suffix.upper()}", text.encode(encoding))) == [[1, 2]]


@pytest.mark.parametrize("region", ["Somatosensory cortex", "Perisomatic zone", "Cell body layer"])
@pytest.mark.parametrize("suffix", [".asc", ".xml"])
def test_an_outlined_region_is_no_soma(tmp_path, suffix, region):
    [cell] = shollkit.read(saved(tmp_path, f"a{suffix}", ONE_CELL[suffix].replace("Pia", region)))
    assert (cell.center.tolist(), cell.soma_radius) == ([0, 0, 0], 2)


def outline(x, z=0):
    return f'("CellBody" (CellBody) ({x + 6} 0 {z} 1) ({x} 6 {z} 1) ({x - 6} 0 {z} 1) ({x} -6 {z} 1))\n'


def test_asc_stems_join_the_nearest_of_several_somata(tmp_path):
    trees = "((Apical) (62 0 0 3) (75 0 0 1)) ((Axon) (0 12 0 1) (0 15 0 1))"
    path = saved(tmp_path, "a.asc", outline(0) + outline(50) + trees)
    first, second = shollkit.read(path)
    assert profiles(path) == [[1], [1, 1]]
    assert (set(first.edge_kind), set(second.edge_kind)) == ({AXON}, {APICAL})
    assert (first.soma_radius, second.radius[1]) == (6, 1.5)


def test_outlines_in_several_planes_are_one_soma(tmp_path):
    [cell] = shollkit.read(
        saved(tmp_path, "a.asc", outline(0, -4) + outline(3, 0) + outline(0, 4) + "((Axon) (9 0 0 1))")
    )
    assert cell.center.tolist() == [1, 0, 0]


def test_a_deeply_branched_asc_needs_no_recursion(tmp_path):
    forks = "".join(f"({x} 0 0 1) ( ({x} 1 0 1) | " for x in range(1, 3001))
    [cell] = shollkit.read(saved(tmp_path, "a.asc", f"((Dendrite) {forks} (3001 0 0 1) {')' * 3001}"))
    assert len(cell) == 6001


def test_snt_counts_the_version_of_a_path_that_is_in_use(tmp_path):
    fitted = gzip.compress(TRACES.replace('usefitted="false"', 'usefitted="true"').encode())
    assert profiles(saved(tmp_path, "a.traces", fitted)) == [[1, 2, 1]]


@pytest.mark.parametrize("prefix", ["start", "starts"])
def test_snt_forks_are_found_by_either_spelling(tmp_path, prefix):
    text = TRACES.replace('startsindex="1"', f'{prefix}x="0" {prefix}y="0" {prefix}z="0"')
    assert profiles(saved(tmp_path, "a.traces", text)) == [[2, 2]]


def test_snt_time_frames_are_separate_cells(tmp_path):
    later = '<path id="7" frame="3"><point xd="0" yd="0" zd="0"/><point xd="0" yd="12" zd="0"/></path></tracings>'
    path = saved(tmp_path, "a.traces", TRACES.replace("</tracings>", later))
    assert profiles(path) == [[1, 2], [1]]
    assert profiles(path, time=3) == [[1]]
    with pytest.raises(InputError, match="one of 1, 3"):
        shollkit.read(path, time=2)


@pytest.mark.parametrize(
    ("name", "text"), [("a.traces", TRACES.replace("micron", "pixel")), ("a.ndf", NDF.replace("0.5", "1.0"))]
)
def test_a_tracing_in_pixels_needs_the_pixel_size(tmp_path, name, text):
    path = saved(tmp_path, name, text)
    with pytest.raises(InputError, match="pixel size"):
        shollkit.read(path)
    assert profiles(path, pixel_size=0.5) == [[1, 2]]


def test_each_imaris_filament_is_a_cell(tmp_path):
    text = "".join(f"filament_{n}[0] {{ pt3dadd({n},0,0,1,0) pt3dadd({n},{n},0,1,0) }}\n" for n in (15, 25))
    assert profiles(saved(tmp_path, "a.hoc", text)) == [[1], [1, 1]]


def test_a_hoc_branch_can_start_half_way_along_its_parent(tmp_path):
    text = "a { pt3dadd(0,0,0,1) pt3dadd(15,0,0,1) pt3dadd(29,0,0,1) }\nb pt3dadd(15,20,0,1)\nconnect b(0), a(0.5)"
    assert profiles(saved(tmp_path, "a.hoc", text)) == [[1, 2]]


BROKEN = [
    ("a.asc", ASC[:-3], "line 6: .* never closed"),
    ("a.asc", ASC + ")", "line 15: .* closes nothing"),
    ("a.asc", ASC.replace("(15 0 0 1)", "(15 nan 0 1)"), "line 9: .* not a finite number"),
    ("a.asc", ASC.replace("(15 0 0 1)", "(15 0)"), "line 9"),
    ("a.asc", "(Dot (1 2 3 4))", "no traced neurite"),
    ("a.xml", XML[:-9], "cut short"),
    ("a.xml", "<OME/>", "not a Neurolucida tracing"),
    ("a.xml", XML.replace('x="25"', 'x="NaN"'), "line 9"),
    ("a.traces", TRACES.replace('id="0" swc', 'id="0" startson="1" swc'), "line 4: .* loop"),
    ("a.traces", TRACES.replace('id="2"', 'id="1"'), "line 7: two paths"),
    ("a.traces", gzip.compress(TRACES.encode(), mtime=0)[:-20], "gzip"),
    ("a.hoc", HOC.replace("pt3dadd(25,", "pt3dadd(x + 1,"), "line 8: .* never run"),
    ("a.hoc", HOC + "connect dend[0](0), dend[1](1)", "loop"),
    ("a.hoc", "create soma\nsoma { L = 20 }", "no shape"),
    ("a.ndf", NDF[:-40], "cut short"),
    ("a.dat", b"\x04V3 DAT file\0\0", "save the file as ASC or XML"),
    ("a.obj", "v 0 0 0", "not supported"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=[f"{case[0]} {case[2]}" for case in BROKEN])
def test_damage_is_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        shollkit.read(saved(tmp_path, name, content))


def contour(x, z, radius=5):
    corners = [(x + radius, 0), (x, radius), (x - radius, 0), (x, -radius)]
    return f'("CellBody" (CellBody) {" ".join(f"({a} {b} {z} 1)" for a, b in corners)})\n'


@pytest.mark.parametrize(
    ("outlines", "centres"),
    [
        ([(-3, -2), (3, 2)], [0]),
        ([(-6, -6), (0, 0), (6, 6)], [0]),
        ([(-5, 0), (5, 1)], [-5, 5]),
        ([(-6, -1), (-5, 1), (5, -1), (6, 1)], [-5.5, 5.5]),
    ],
    ids=["tilted", "tilted through three planes", "two that touch", "two in two planes each"],
)
def test_a_soma_outlined_in_several_planes_is_one_cell(tmp_path, outlines, centres):
    text = (
        "".join(contour(*at) for at in outlines)
        + "((Dendrite) (11 0 0 1) (25 0 0 1)) ((Dendrite) (-11 0 0 1) (-25 0 0 1))"
    )
    assert [cell.center[0] for cell in shollkit.read(saved(tmp_path, "a.asc", text))] == centres


def test_a_path_whose_parent_is_gone_is_a_loose_piece(tmp_path):
    lost = '<path id="7" startson="9"><point xd="0" yd="15" zd="0"/><point xd="0" yd="25" zd="0"/></path>'
    [cell] = shollkit.read(saved(tmp_path, "a.traces", TRACES.replace('<path id="1"', lost + '<path id="1"')))
    assert shollkit.profile(cell)["intersections"].tolist() == [1, 3]
    assert any("loose pieces: 1" in note for note in cell.notes)


def test_neurolucida_s_y_axis_points_up_and_its_coordinates_stay(tmp_path):
    [cell] = shollkit.read(saved(tmp_path, "a.asc", ASC))
    shollkit.write_swc(cell, tmp_path / "copy.swc")
    assert (cell.y_up, cell.xyz[:, 1].max(), shollkit.read(tmp_path / "copy.swc")[0].y_up) == (True, 20, True)


def test_an_asc_tree_of_no_type_counts_if_it_forks(tmp_path):
    assert profiles(saved(tmp_path, "a.asc", ASC.replace("(Dendrite)", ""))) == [[1, 2]]
