"""The work of shollkit fit: read, fit, then print text or JSON and write files."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from shollkit.cli.console import progress_bar, tell
from shollkit.errors import InputError, naming
from shollkit.io.study_files import RUN_RECORD
from shollkit.io.tables import read_table
from shollkit.mixed.fitting import Fit, fit
from shollkit.mixed.inference.means import labelled
from shollkit.mixed.summary import heading
from shollkit.mixed.tables import Table, leave_out, tables
from shollkit.settings.model import ModelOptions, ModelTables

# How R, pandas and Excel write a missing label. "none" and "-" can be real levels.
MISSING_LABELS = ("NA", "NaN", "nan", "<NA>", "N/A", "#N/A")


def fit_and_show(
    path: Path,
    sheet: str | None,
    formula: str,
    options: ModelOptions,
    wanted: ModelTables,
    predict: Path | None,
    as_json: bool,
    out: Path | None,
) -> None:
    if out and (out / RUN_RECORD).exists():
        raise InputError(f"{out}: this folder holds a study's results, which would be replaced; choose another")
    data = _read(path, sheet)
    with naming(path):
        model = leave_out(fit(formula, data, **asdict(options)), wanted)
        found = tables(model, wanted, progress_bar)
    if predict:
        found.append(_predictions(model, predict, wanted))
    text = "\n\n".join([heading(model), *(str(table) for table in found if len(table.rows))])
    if out:
        _write(out, model, found, wanted, "\n\n".join([text, *model.notes]), [path, *filter(None, [predict])])
    print(json.dumps(_plain(_record(model, found)), indent=1) if as_json else text, flush=True)
    for note in model.notes:
        tell(f"Note: {note}")


def _read(path: Path, sheet: str | None = None) -> pd.DataFrame:
    """The table, with its rows counted from 1 below the header."""
    table = read_table(path, sheet)
    for note in table.attrs["notes"]:
        tell(f"Note: {note}")
    for name in (name for name, dtype in table.dtypes.items() if dtype.kind == "O"):
        table[name] = table[name].mask(table[name].isin(MISSING_LABELS))
    return table.set_axis(table.index + 1)


def _predictions(model: Fit, path: Path, wanted: ModelTables) -> Table:
    """Without any of the grouping columns, the table asks about the population."""
    rows = _read(path)
    given = {str(name).casefold() for name in rows}
    groupings = [name for effects in model.model.terms for node in effects.term.grouping for name in node.names()]
    fixed = [name for node in model.model.formula.fixed_variables() for name in node.names()]
    random = any(name.casefold() in given for name in set(groupings) - set(fixed))
    with naming(path):
        found = model.predict(rows, random=random, level=wanted.level, back_transform=wanted.back_transform)
    title = "Predictions for the population" if groupings and not random else "Predictions"
    return Table("predictions", title, labelled(rows, found))


def _record(model: Fit, found: list[Table]) -> dict[str, Any]:
    return {
        "formula": str(model.model.formula),
        "options": asdict(model.model.options),
        "method": "REML" if model.reml else "ML",
        "converged": True,
        "singular": model.singular,
        "rows_used": model.rows_used,
        "rows_dropped": model.rows_dropped,
        "groups": {effects.grouping: len(effects.groups) for effects in model.model.terms},
        "loglik": model.loglik,
        **model.criteria(),
        **(model.r_squared() if model.model.is_regression else {}),
        "notes": model.notes,
        **{table.name: table.rows.to_dict("records") for table in found},
    }


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, so both become null."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _write(out: Path, model: Fit, found: list[Table], wanted: ModelTables, text: str, inputs: list[Path]) -> None:
    from shollkit.io.output import origin_of, replacing
    from shollkit.report.tables import write_csv

    with replacing(out, origin_of(inputs[0], out, str(model.model.formula)), inputs) as staging:
        folder = staging.folder
        for table in found:
            write_csv(table.rows, folder / f"{table.name}.csv")
        if wanted.diagnostics or wanted.influence or wanted.random_effects:
            text += _draw(folder, model, {table.name: table.rows for table in found}, wanted)
        (folder / "summary.txt").write_text(text + "\n", encoding="utf-8")
    for note in staging.notes:
        tell(f"Note: {note}")
    tell(f"Written to {out}")


def _draw(folder: Path, model: Fit, found: dict[str, pd.DataFrame], wanted: ModelTables) -> str:
    """Save the plots, and return what the summary must add about them."""
    from shollkit.mixed import plots

    figures, answer = {}, ""
    if wanted.diagnostics:
        lineup = model.lineup(seed=wanted.seed)
        answer = f"\n\nIn lineup.png, the real data are in panel {lineup.loc[lineup['real'], 'panel'].iloc[0]}."
        figures = {
            "residual_panel": plots.residual_panel(model),
            "residuals": plots.residual_plots(model),
            "qq": plots.qq_plots(model),
            "lineup": plots.lineup(lineup),
            "row_influence": plots.influence_plot(found["residuals"].set_index("row")),
        }
    if model.model.terms and (wanted.diagnostics or wanted.random_effects):
        figures["random_effects"] = plots.random_effects_plot(model)
    if wanted.influence:
        figures["influence"] = plots.influence_plot(found["influence"].set_index(found["influence"].iloc[:, 0]))
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png", dpi=150)
    return answer
