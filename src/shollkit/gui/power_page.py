"""The Results dock's tab that plans the next study, with this one as its pilot."""

import pandas as pd

from shollkit.errors import InputError
from shollkit.gui.controls import Choice, Notes, form, number, quietly, row
from shollkit.gui.dock import Dock
from shollkit.gui.plots import ReportPlot
from shollkit.gui.result_pages import Page
from shollkit.report.figures.endpoints import known_endpoints
from shollkit.report.power import draw_power
from shollkit.report.text.words import Words, capitalized
from shollkit.settings.power import Power
from shollkit.stats.power import PowerResult, power_analysis


class PowerPage(Page):
    plot: ReportPlot

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self._jobs = dock.session.jobs
        self.result: PowerResult | None = None
        self.outcome = Choice("What the next study is to test.")
        self.numbers = {
            name: number(Power.describe(name), 0.05, at_zero="pilot", unit="")
            for name in ("effect", "animal_sd", "cell_sd")
        }
        self.target = number(Power.describe("target"), 5, most=99, decimals=0, unit="%")
        self.animal_cost = number("One more animal costs as much as this many more cells.", 1, decimals=0, unit="cells")
        quietly(self.target, 100 * Power.target)
        quietly(self.animal_cost, Power.animal_cost / Power.cell_cost)
        self.plan = dock.button("Plan the next study", "Work out the power of studies of many sizes.", self._plan)
        self.plot = ReportPlot(dock.viewer, "The chance of finding the effect. The star is the cheapest design.")
        self.answer = Notes("The cheapest design that reaches the wanted power.", height=58)
        left = form({"Test": self.outcome, "Effect": self.numbers["effect"], "Power": self.target})
        right = form(
            {"Animal SD": self.numbers["animal_sd"], "Cell SD": self.numbers["cell_sd"], "An animal": self.animal_cost}
        )
        self.fill(row(left, right), self.plan, self.plot, self.answer, stretch=self.plot)

    def refresh(self) -> None:
        self._jobs.abandon("power")
        self.result = None
        endpoints = [
            (capitalized(Words(self.analysis).endpoint(name)), name) for name in known_endpoints(self.analysis)
        ]
        self.outcome.offer([("Area under the profile", Power.outcome), *endpoints], self.outcome.value)
        self.plot.show_figure(None)
        self.answer.say(["How many animals and cells would the next study need? This one serves as its pilot."])

    def table(self) -> tuple[str, pd.DataFrame]:
        if self.result is None:
            raise InputError("press “Plan the next study” first")
        return "power", self.result.table

    def _plan(self) -> None:
        settings = Power(
            outcome=self.outcome.value,
            target=self.target.value / 100,
            alpha=self.analysis.settings.alpha,
            animal_cost=self.animal_cost.value * Power.cell_cost,
            **{name: box.value or None for name, box in self.numbers.items()},  # type: ignore[arg-type]
        )
        pilot = self.analysis
        self._jobs.start("power", "Planning", lambda _: power_analysis(settings, pilot), self._show)

    def _show(self, result: PowerResult) -> None:
        self.result = result
        self.answer.say([result.sentence, *result.notes])
        self.plot.show_figure(lambda figure, theme: draw_power(figure, result, theme))
