"""shollkit fit: any mixed model on any table."""

from pathlib import Path
from typing import Annotated, Any

import typer

from shollkit.cli.options import option
from shollkit.settings.model import ModelOptions, ModelTables

Text = str | None
Texts = list[str] | None


def _model(name: str, metavar: str) -> Any:
    return option(ModelOptions, name, metavar)


def _tables(name: str, metavar: str | None = None) -> Any:
    return option(ModelTables, name, metavar)


def fit(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A CSV, TSV or Excel table, a row per observation.")],
    formula: Annotated[str, typer.Argument(metavar="FORMULA", help="In lme4's syntax, within single quotes.")],
    sheet: Annotated[Text, typer.Option(metavar="NAME", help="The sheet of a workbook that has several.")] = None,
    ml: Annotated[bool, typer.Option("--ml", help="Fit by maximum likelihood rather than by REML.")] = False,
    df: Annotated[Text, _model("df", "METHOD")] = ModelOptions.df,
    variance_by: Annotated[Text, _model("variance_by", "COL")] = ModelOptions.variance_by,
    ar1: Annotated[Text, _model("ar1", "COL")] = ModelOptions.ar1,
    unstructured: Annotated[Text, _model("unstructured", "COL")] = ModelOptions.unstructured,
    within: Annotated[Text, _model("within", "GROUPING")] = ModelOptions.within,
    family: Annotated[Text, _model("family", "NAME")] = ModelOptions.family,
    without: Annotated[Texts, _tables("without", "COL=LEVEL")] = None,
    contrast: Annotated[Texts, _tables("contrast", "TEXT")] = None,
    means: Annotated[Texts, _tables("means", "COL")] = None,
    by: Annotated[Texts, _tables("by", "COL")] = None,
    at: Annotated[Texts, _tables("at", "COL=X[,X...]")] = None,
    adjust: Annotated[str, _tables("adjust", "METHOD")] = ModelTables.adjust,
    reference: Annotated[Text, _tables("reference", "LEVEL")] = ModelTables.reference,
    back_transform: Annotated[bool, _tables("back_transform")] = ModelTables.back_transform,
    level: Annotated[float, _tables("level", "P")] = ModelTables.level,
    compare: Annotated[Text, _tables("compare", "FORMULA")] = ModelTables.compare,
    test_variances: Annotated[bool, _tables("test_variances")] = ModelTables.test_variances,
    bootstrap: Annotated[int, _tables("bootstrap", "N")] = ModelTables.bootstrap,
    seed: Annotated[int, _tables("seed", "N")] = ModelTables.seed,
    random_effects: Annotated[bool, _tables("random_effects")] = ModelTables.random_effects,
    predict: Annotated[Path | None, typer.Option(metavar="TABLE", help="Predict the rows of this table.")] = None,
    diagnostics: Annotated[bool, _tables("diagnostics")] = ModelTables.diagnostics,
    influence: Annotated[Text, _tables("influence", "COL")] = ModelTables.influence,
    as_json: Annotated[bool, typer.Option("--json", help="Print every table in full, as JSON.")] = False,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="Also write the tables and any plots here.")
    ] = None,
) -> None:
    """Fit a mixed model, or a plain regression, to any table.

    \b
    shollkit fit cells.csv 'log(length) ~ sex + (1 | animal)'
    shollkit fit cells.csv 'length ~ dose + (1 | animal)' --means dose --adjust dunnett
    shollkit fit profiles.csv 'log1p(n) ~ sex + (1 | animal/cell)' --ar1 radius --diagnostics -o checks

    The first level of each factor, in alphabetical order, is its reference; relevel(sex, ref="M") picks another.
    """
    from shollkit.cli.fit_output import fit_and_show

    options = ModelOptions(not ml, df, variance_by, ar1, unstructured, within, family)
    wanted = ModelTables(
        without=tuple(without or ()),
        contrast=tuple(contrast or ()),
        means=tuple(means or ()),
        by=tuple(by or ()),
        at=tuple(at or ()),
        adjust=adjust,
        reference=reference,
        back_transform=back_transform,
        level=level,
        compare=compare,
        test_variances=test_variances,
        bootstrap=bootstrap,
        seed=seed,
        random_effects=random_effects,
        diagnostics=diagnostics,
        influence=influence,
    )
    fit_and_show(table, sheet, formula, options, wanted, predict, as_json, out)
