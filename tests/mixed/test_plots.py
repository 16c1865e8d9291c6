from io import BytesIO

import numpy as np
from matplotlib.figure import Figure

from shollkit import fit
from shollkit.mixed import plots
from tests.mixed.studies import agree, fitted, stored

FORMULA = "y ~ dose + x + (x | animal)"


def test_plots_show_the_tables():
    model, figure = fitted(FORMULA), Figure()
    table = model.residuals()
    assert plots.residual_panel(model, figure) is figure
    agree(figure.axes[0].lines[0].get_xydata(), table[["fitted", "standardised"]])
    agree(figure.axes[2].lines[0].get_ydata(), np.sort(table["standardised"]))
    labels = [axes.get_ylabel() for axes in plots.qq_plots(model).axes]
    assert labels == ["standardised residuals", "(Intercept) | animal", "x | animal"]
    last = plots.residual_plots(model, against="step").axes[-1]
    agree(last.lines[0].get_xydata().T, [stored()["step"], table["semi_standardised"]])


def test_the_lineup_hides_the_real_residuals():
    model = fitted(FORMULA)
    table = model.lineup(6, seed=0)
    agree(table.query("real")["standardised"], model.residuals()["standardised"])
    assert table.groupby("panel")["standardised"].first().nunique() == 6
    assert len({model.lineup(3, seed=seed).query("real")["panel"].iloc[0] for seed in range(6)}) > 1
    assert [axes.get_title() for axes in plots.lineup(table).axes] == list("123456")


def test_names_are_drawn_as_text():
    model = fit("y ~ dose + (1 | animal)", stored().assign(animal=lambda t: r"$\bad{$" + t["animal"]))
    table = model.influence("animal")
    for figure in (plots.influence_plot(table), plots.random_effects_plot(model)):
        figure.savefig(BytesIO(), format="png", dpi=30)
        assert len(figure.axes[0].get_yticklabels()) == 12
    agree(plots.influence_plot(table).axes[0].lines[0].get_xdata(), np.sort(table["cooks_distance"]))
