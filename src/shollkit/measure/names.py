"""How each measure reads in a sentence or on an axis."""

# column -> (label, unit). "radius" stands for the unit of the radii, which may be µm or a percentage.
_NAMES = {
    "intersections": ("intersections", ""),
    "cable": ("cable length per shell", "µm"),
    "surface": ("surface per shell", "µm²"),
    "volume": ("volume per shell", "µm³"),
    "forks": ("forks per shell", ""),
    "tips": ("tips per shell", ""),
    "intensity": ("intensity per shell", ""),
    "sum_intersections": ("sum of intersections", ""),
    "auc": ("area under the curve", ""),
    "auc_proximal": ("proximal area", ""),
    "auc_distal": ("distal area", ""),
    "peak": ("peak of the profile", ""),
    "peak_radius": ("radius of the peak", "radius"),
    "reach": ("reach", "radius"),
    "enclosing_radius": ("enclosing radius", "radius"),
    "centroid_radius": ("centroid radius", "radius"),
    "weighted_radius": ("weighted mean radius", "radius"),
    "critical_radius": ("critical radius", "radius"),
    "total_surface": ("total surface", "µm²"),
    "total_volume": ("total volume", "µm³"),
    "total_tips": ("number of tips", ""),
    "total_forks": ("number of forks", ""),
    "stems": ("number of stems", ""),
    "dendrites": ("number of dendrites", ""),
    "branches": ("number of branches", ""),
    "max_branch_order": ("highest branch order", ""),
    "strahler_order": ("Strahler order", ""),
    "max_distance": ("greatest distance", "µm"),
    "max_path_distance": ("longest path", "µm"),
    "hull_area": ("hull area", "µm²"),
    "hull_perimeter": ("hull perimeter", "µm"),
    "hull_volume": ("hull volume", "µm³"),
    "soma_radius": ("soma radius", "µm"),
    "soma_area": ("soma area", "µm²"),
    **{
        f"{name}_length": (f"{name.replace('_', ' ')} length", "µm")
        for name in ("total", "dendrite", "mean_dendrite", "mean_branch", "axon", "basal", "apical")
    },
}

# 359° and 1° are neighbours, so a test of these as plain numbers would be wrong.
ANGLES = frozenset({"preferred_direction", "preferred_orientation"})

# In a cell that leaves its image, these are only lower bounds.
CENSORED_WHEN_CUT = frozenset(
    {name for name in _NAMES if name.startswith(("total_", "max_", "hull_")) or name.endswith("_length")}
    | {"reach", "enclosing_radius", "branches", "strahler_order", "tips_per_dendrite"}
) - {"mean_branch_length"}


def label_of(column: str) -> str:
    """The measure in words, in lower case, such as "radius of the peak"."""
    if column.startswith("intersections_"):
        return f"intersections ({column.removeprefix('intersections_').replace('_', ' ')})"
    return _NAMES[column][0] if column in _NAMES else column.replace("_", " ")


def unit_of(column: str, radius_unit: str = "µm") -> str:
    """The measure's unit; empty for a count, a ratio or a column of the user's own."""
    unit = _NAMES[column][1] if column in _NAMES else "µm" if column.startswith("length_order_") else ""
    return radius_unit if unit == "radius" else unit
