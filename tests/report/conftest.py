from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np
import pytest

from shollkit.image import Image
from shollkit.report.record import GalleryCell, RunRecord
from shollkit.report.results import write_results
from shollkit.report.thumbnails import backdrop
from shollkit.settings.design import Design
from shollkit.settings.measures import Measures
from shollkit.settings.rings import Rings
from shollkit.stats.analysis import Analysis
from tests.measure.cells import forked_cell
from tests.report.studies import PROFILE, study


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A whole results folder in which every name would be markup, a formula or mathematics if it were let."""
    factor, groups = '=gen"o$t$', ["_<b>'wt'</b>", "=1+1", "$x$ µ 日本語"]
    table = study(dict(zip(groups, (PROFILE, PROFILE + 12, PROFILE + 1), strict=True)), (factor,))
    table["animal"], table["cell"] = "@" + table["animal"] + "&amp;", "<r>" + table["cell"] + "</r>"
    metrics = table[["animal", "cell"]].drop_duplicates()
    metrics = metrics.assign(sector_90=5.0, sector_270=2.0, direction_up=0.0, direction_right=0.4)
    metrics = metrics.assign(quality=[0.6, 0.2, *[0.9] * 34], flags=["<b>dim</b>", "cut", *[""] * 34])
    analysis = Analysis(table, Design(factor, reference=groups[0]), metrics=metrics, measures=Measures(sectors=2))

    script = "<script>alert(1)</script>"
    arbor = replace(forked_cell(), name=script, quality=0.4, flags=("weak signal",))
    picture = backdrop(Image(np.random.default_rng(0).random((40, 40)), (1, 1)))
    run = RunRecord(
        settings={"rings": asdict(Rings(neurites=("basal",)))},
        inputs={"a.tif": "0" * 64},
        notes=[script],
        failures={'"><img src=x>.tif': "not an image"},
        exclusions={"b.tif": "two cells <merged>"},
        gallery=[
            GalleryCell(
                replace(arbor, quality=0.9, flags=()), "good.tif", groups[0], "@m0", link="../javascript:a b.tif"
            ),
            GalleryCell(arbor, f"</title>{script}", groups[0], "@m0", picture, excluded="<i>dim</i>"),
        ],
        title=f"</title>{script}",
        traced_files=36,
    )
    folder = tmp_path_factory.mktemp("results")
    write_results(analysis, folder, run=run)
    return SimpleNamespace(folder=folder, analysis=analysis, run=run, factor=factor, groups=groups, script=script)
