"""The way back from a transformed response, or a log link, to the response's own units."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shollkit.errors import InputError
from shollkit.mixed.formulas.functions import options_of
from shollkit.mixed.formulas.syntax import Node
from shollkit.mixed.formulas.variables import Variables, columns_read
from shollkit.mixed.model.model import Model

_BASES = {"log": math.e, "log1p": math.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Scale:
    """`base` is that of a logarithm, under which differences are ratios."""

    inverse: Callable[[np.ndarray], np.ndarray]
    base: float | None = None


def scale_of(model: Model) -> Scale:
    response = model.formula.response
    if model.options.counts:
        return Scale(np.exp, math.e)
    if response.kind == "name":
        return Scale(lambda values: values)
    if response.kind == "call" and response.word in (*_BASES, "sqrt"):
        added = _constant_added(response.arguments[0], model.table)
        if response.word == "sqrt":
            return Scale(lambda values: np.maximum(values, 0) ** 2 - added)
        options = options_of(response)
        base = Variables(model.table).constant(options["base"]) if options else _BASES[response.word]
        return Scale(lambda values: base**values - added - (response.word == "log1p"), base)
    raise InputError(f"cannot undo {response}; only logarithms and square roots can be back-transformed")


def _constant_added(node: Node, table: pd.DataFrame) -> float:
    """The part of a sum that reads no column, such as the 3/8 in sqrt(n + 3/8)."""
    if not columns_read(table, [node]):
        return Variables(table).constant(node)
    if not (node.is_operator("+", "-", "(") or (node.kind == "call" and node.word == "I")):
        return 0.0
    *before, last = (_constant_added(part, table) for part in node.arguments)
    return sum(before) + (-last if node.word == "-" else last)


def with_means(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Add each estimate and its interval in the response's units. After a logarithm, it is a geometric mean."""
    return _with(table, "response", scale_of(model).inverse)


def with_ratios(table: pd.DataFrame, model: Model) -> pd.DataFrame:
    base = scale_of(model).base
    if base is None:
        raise InputError(f"differences in {model.formula.response} are no ratios; that needs a logarithm or counts")
    return _with(table, "ratio", lambda values: base**values)


def _with(table: pd.DataFrame, name: str, function: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    sources = {name: "estimate", f"{name}_lower": "lower", f"{name}_upper": "upper"}
    with np.errstate(over="ignore"):
        return table.assign(**{new: function(table[old].to_numpy()) for new, old in sources.items()})
