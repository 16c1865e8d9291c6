"""The scales on which each radius can be tested."""

import numpy as np

from shollkit.errors import InputError

SCALES = {"log1p": "ln(n + 1)", "none": "n", "sqrt": "√n", "log": "ln(n)"}


def transformed(values: np.ndarray, transform: str) -> np.ndarray:
    if transform == "none":
        return values
    if transform == "log" and (values <= 0).any():
        raise InputError("the transform log cannot take the zeros in these data; use log1p, which is ln(n + 1)")
    if (values < 0).any():
        raise InputError(f"the transform {transform} cannot take the negative values in these data; use none")
    return np.asarray({"log1p": np.log1p, "sqrt": np.sqrt, "log": np.log}[transform](values))
