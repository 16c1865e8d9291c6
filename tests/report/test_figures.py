from base64 import b64decode
from io import BytesIO

import matplotlib as mpl
import numpy as np
import PIL.Image
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose

import shollkit
from benchmarks.inputs import large_tree
from shollkit.image import Image
from shollkit.report import gallery
from shollkit.report.figures.effects import contrasts, draw_effects
from shollkit.report.figures.endpoints import draw_endpoints
from shollkit.report.figures.fonts import use_small_fonts
from shollkit.report.figures.profiles import draw_profiles, first_cut_radius
from shollkit.report.figures.screens import draw_plate
from shollkit.report.figures.style import DARK, ONE_COLUMN, TWO_COLUMNS, group_looks
from shollkit.report.page_tables import PageTables
from shollkit.report.plates import plates_of
from shollkit.report.power import write_power
from shollkit.report.record import GALLERY_LIMIT, GalleryCell, gallery_choice
from shollkit.report.results import write_results
from shollkit.report.thumbnails import backdrop
from shollkit.settings.power import Power
from shollkit.stats.power import power_analysis
from tests.measure.cells import cell_of
from tests.report.studies import PROFILE, study

BUMP = np.array([0, 15, 15, 0, 0, 0])


@pytest.fixture(scope="module")
def analysis():
    return shollkit.analyze(study({"WT": PROFILE, "KO": PROFILE + BUMP}), "genotype", transform="none")


def test_profiles_show_the_means_and_mark_the_significant_radii(analysis):
    figure = Figure()
    draw_profiles(figure, analysis, DARK, animals=True, cells=True)
    (axes,) = figure.axes
    assert_allclose([line.get_ydata() for line in axes.lines], [PROFILE, PROFILE + BUMP])
    assert [len(drawn.get_paths()) for drawn in axes.collections[:2]] == [12, 4]
    assert [tuple(bar.get_extents().intervalx) for bar in axes.collections[-1].get_paths()] == [(15, 25), (25, 35)]


def test_only_significant_effects_are_filled(analysis):
    figure = Figure()
    draw_effects(figure, analysis)
    _, every, filled = figure.axes[0].lines
    assert_allclose(every.get_ydata(), BUMP, atol=1e-6)
    assert list(filled.get_xdata()) == [20, 30]


def test_endpoints_give_each_animal_its_own_column(analysis):
    figure = Figure()
    draw_endpoints(figure, analysis, names=["sum"])
    cells, mean, animals = figure.axes[0].lines[:3]
    assert_allclose(animals.get_ydata(), [132, 144, 156, 168])
    assert_allclose(mean.get_ydata(), 150)
    assert list(np.abs(cells.get_xdata()[:, None] - animals.get_xdata()).argmin(axis=1)) == sorted([0, 1, 2, 3] * 3)


@pytest.mark.parametrize(("draw", "inches"), [(draw_profiles, (ONE_COLUMN, 3)), (draw_endpoints, (TWO_COLUMNS, 5.7))])
def test_long_names_and_large_numbers_stay_on_the_page(draw, inches):
    stem = "Cx3cr1-CreER;Tgfbr2 fl/fl, tamoxifen for five days at 75 mg/kg, then "
    means = {(stem + drug, sex): PROFILE * 100 for drug in ("vehicle", "drug") for sex in "FM"}
    factorial = shollkit.analyze(study(means, ("group", "sex")), ["group", "sex"])
    figure = Figure(inches)
    with mpl.rc_context({"font.size": 30, "text.usetex": True}):  # the user's own settings must not matter
        draw(figure, factorial)
    drawn = figure.get_tightbbox()
    assert (drawn.min >= 0).all()
    assert (drawn.max <= inches).all()
    assert len({text.get_text() for text in figure.legends[0].texts}) == 4
    assert len({(look.marker, look.dashes) for look in group_looks(factorial).values()}) == 4


def test_three_groups_get_an_effect_curve_for_each_pair():
    three = shollkit.analyze(study({"WT": PROFILE, "a": PROFILE, "b": PROFILE}), "genotype")
    assert [curve.title for curve in contrasts(three)] == ["a vs WT", "b vs WT", "b vs a"]


@pytest.mark.parametrize("groups", [6, 9, 15])
def test_no_group_vanishes_from_the_figures_or_the_tables(groups):
    many = shollkit.analyze(study({f"g{n}": PROFILE + n for n in range(groups)}), "genotype")
    for plate in plates_of(many):
        if plate.name in ("profiles", "effects", "heat_map", "levels", "endpoints", "animals"):
            plate.draw(figure := Figure(plate.inches), many)
            words = " ".join(text.get_text() for text in figure.findobj(Text)).split()
            assert set(many.groups) <= set(words), plate.name
    assert f"Mean, g{groups - 1}" in next(PageTables(many).endpoints()).headings


def test_wells_take_their_places_on_the_plate():
    table = study({"DMSO": PROFILE, "drug": 2 * PROFILE})
    names = dict(zip(table["animal"].unique(), ["A1", "A02", "b03", "B12", "C1", "C2", "H3", "H12"], strict=True))
    plate = shollkit.analyze(table.assign(well=table.pop("animal").map(names)), "genotype", animal="well")
    draw_plate(figure := Figure(), plate)
    shown = figure.axes[0].collections[0].get_array()
    assert (shown.shape, shown.count()) == ((8, 12), 8)
    assert np.exp(shown[[0, 7], [0, 11]]).tolist() == pytest.approx([132 / 150, 282 / 150])


def test_a_study_with_nothing_to_test_still_gets_a_report(tmp_path):
    all_cut = shollkit.analyze(study({"WT": PROFILE, "KO": PROFILE}).assign(cut=True), "genotype")
    write_results(all_cut, tmp_path)
    assert first_cut_radius(all_cut) == 10
    assert "could not be tested" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_power_is_saved_as_a_table_and_a_plot_with_the_same_bytes_each_time(tmp_path):
    result = power_analysis(Power(effect=0.5, animal_sd=0.1, cell_sd=0.2))
    for name in ("first", "second"):
        write_power(result, tmp_path / name)
    first, second = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in tmp_path.iterdir())
    assert first == second
    assert set(first) == {"power.csv", "power.svg", "power.pdf", "power.png"}
    assert b">cheapest<" in first["power.svg"]


def test_small_fonts_set_text_as_the_whole_ones_do_and_leave_other_alphabets_alone():
    figure = Figure(dpi=300)
    latin, bold, cyrillic = (
        figure.text(0, 0, text, weight=weight)
        for text, weight in (("AVATAR, Müller\n−5 µm, α", "normal"), ("To a", "bold"), ("Контроль 1", "normal"))
    )
    whole = [text.get_window_extent().width for text in figure.texts]
    use_small_fonts(figure)
    assert_allclose([text.get_window_extent().width for text in figure.texts], whole, atol=1)
    files = [text.get_fontproperties().get_file() for text in (latin, bold, cyrillic)]
    assert len(set(files)) == 3
    assert files[2] is None


@pytest.mark.parametrize("dark", [False, True])
def test_a_tracing_lies_over_its_own_pixels(dark):
    pixels = np.zeros((3, 100, 400))
    pixels[1, 68:73, 200:361] = 1  # from (100, 70) to (180, 70) µm
    image = Image(1 - pixels if dark else pixels, (0.5, 1, 2))
    cell = cell_of((100, 70, 2, -1, 1), (180, 70, 2, 0, 3))
    tile = gallery.tile(GalleryCell(cell, "a.tif", backdrop=backdrop(image)))
    assert (tile.dendrites, tile.center, tile.bar_microns, tile.bar) == ("M26 200l348 0", (26, 200), 20, 87)

    picture = np.asarray(PIL.Image.open(BytesIO(b64decode(tile.picture.partition(",")[2]))))[:280]
    rows, columns = np.nonzero(picture < 128 if dark else picture > 128)
    extent = np.array([columns.min(), columns.max(), rows.mean()]) * gallery.SIDE / picture.shape[1]
    assert_allclose(extent, [26, 374, 200], atol=3)


def test_the_gallery_stays_small():
    assert len(gallery.tile(GalleryCell(large_tree(np.random.default_rng(0), 100_000), "a.swc")).dendrites) < 45_000
    groups, doubtful = ["a"] * 3000 + ["b"] * 2000, np.arange(5000) % 100 == 7
    chosen = np.array(gallery_choice(groups, doubtful))
    assert (len(set(chosen)), doubtful[chosen].sum(), (chosen >= 3000).sum()) == (GALLERY_LIMIT, 50, 120)
    quality = np.random.default_rng(0).random(5000)
    assert set(np.argsort(quality)[:150]) < set(gallery_choice(groups, doubtful, quality))
    assert gallery_choice(groups[:40], [True] * 40) == list(range(40))
