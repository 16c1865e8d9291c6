"""The steps from a prepared image to a tree for each cell."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from shollkit.errors import InputError
from shollkit.limits import require_at_most
from shollkit.settings.tracing import Tracing
from shollkit.tracing.bridges import bridged
from shollkit.tracing.choosing import around_nuclei, choose, plausible, soma_at
from shollkit.tracing.crests import Crests
from shollkit.tracing.field import Field
from shollkit.tracing.forks import with_forks_moved_back
from shollkit.tracing.growth import Tree, grow
from shollkit.tracing.pruning import pruned
from shollkit.tracing.skeleton import Network, thin
from shollkit.tracing.somata import Blobs, Soma

# In noise levels: a line with less contrast counts against a branch, and one with more for it. A stack offers noise
# more ways to look like a line.
_NOISE_LIKE_FLAT, _NOISE_LIKE_STACK = 2.1, 2.8
_MOST_WORTH, _MOST_SPECK_WORTH = 3.0, 1.5  # so that a bright speck cannot pay for a long bridge
_FAINTEST = 1 / 30  # of the typical neurite's contrast: the least that counts as a noise level
_LEAST_CABLE = 5.0  # µm outside the soma
_LEAST_CABLE_SHARE = 0.1  # of the typical cell's
_MOST_ROUNDS = 4  # of dropping debris and growing the rest again
_MOST_LOOSE = 0.15  # of a mask's lines, before the user is told
_MOST_POINTS = 3_000_000  # one or two metres of neurite

NO_CELL = "no cell was found: nothing like a neurite stands out of the background. Check the channel and the pixel size"


@dataclass(frozen=True, eq=False)
class Cells:
    field: Field
    network: Network
    trees: list[Tree]
    notes: tuple[str, ...] = ()  # on what was left out


def find_network(field: Field, crests: Crests, settings: Tracing) -> Network:
    """The lines that the crests form, with bridges over their gaps."""
    if len(crests):
        noise_like = _NOISE_LIKE_FLAT if field.is_flat else _NOISE_LIKE_STACK
        # In a clean image, what limits tracing is not noise but the faint glow of other cells and of debris.
        noise = np.maximum(crests.noise, _FAINTEST * crests.typical(crests.contrast))
        most = np.where(crests.is_slender, _MOST_WORTH, _MOST_SPECK_WORTH)
        worth = np.minimum(crests.contrast / noise * settings.sensitivity - noise_like, most)
        require_at_most(int((worth > -1).sum()), _MOST_POINTS, "points on neurites", "crop the image to fewer cells")
        network = thin(crests[worth > -1], worth[worth > -1], field.voxel)
        if len(network.edges):
            # Beads that the first round has strung together can afford the longer gaps in the second.
            return bridged(bridged(network, field, settings.max_gap), field, settings.max_gap)
    raise InputError(NO_CELL)


def find_cells(
    field: Field, network: Network, settings: Tracing, center: np.ndarray | None, nuclei: list[Soma] | None
) -> Cells:
    """Every cell, or only the one at `center`. Its neighbours are still grown, so that they keep their neurites."""
    blobs = Blobs(field, settings.min_soma_radius)
    candidates = blobs.find()
    if nuclei is not None:
        candidates = around_nuclei(nuclei, candidates, blobs)
    marked = None if center is None else soma_at(center, candidates, network)
    candidates = [blob for blob in plausible(candidates, network) if blob is not marked]

    bare: list[Soma] = []
    for _ in range(_MOST_ROUNDS):
        # A root that is no blob gives nothing to compare others with.
        somata = [marked] if marked and not marked.mass else choose(candidates, blobs, network, marked, nuclei is None)
        trees = grown(field, network, somata, settings)
        cable = np.array([tree.cable(network) for tree in trees])
        # Of a cell on the edge, most may be out of view.
        enough = cable >= np.where([soma.is_cut for soma in somata], _LEAST_CABLE, _least_cable(cable))
        dropped = [soma for soma, kept in zip(somata, enough, strict=True) if not kept and soma is not marked]
        if not dropped:
            break
        bare += dropped
        candidates = [blob for blob in candidates if blob not in dropped]

    if marked:
        if not cable[0]:
            raise InputError(
                "no neurite was found at the given centre. It is in µm, as X,Y[,Z]; check that it is on a soma"
            )
        return Cells(field, network, trees[:1], _loose_note(field, network, trees))
    if not enough.any():
        raise InputError(
            "no cell body with neurites was found. If the image shows a cell, "
            "give its centre in µm with --center or a center column"
        )
    notes = _bare_note(len(bare)) + _loose_note(field, network, trees)
    return Cells(field, network, [tree for tree, kept in zip(trees, enough, strict=True) if kept], notes)


def _bare_note(count: int) -> tuple[str, ...]:
    bodies = "1 stained body" if count == 1 else f"{count} stained bodies"
    return (f"Left out as debris: {bodies} with few or no neurites. To trace one, give its centre.",) * (count > 0)


def _loose_note(field: Field, network: Network, trees: list[Tree]) -> tuple[str, ...]:
    """In a mask, someone has said that every line is a neurite, so it matters if many belong to no cell."""
    reached = network.piece[np.concatenate([tree.point[1:] for tree in trees])]
    loose = 1 - np.isin(network.piece, reached).mean()
    if not field.is_mask or loose < _MOST_LOOSE:
        return ()
    return (
        f"{loose:.0%} of the mask's lines are joined to no cell, and are not counted. To join them, raise max_gap.",
    )


def grown(field: Field, network: Network, somata: list[Soma], settings: Tracing) -> list[Tree]:
    """A finished tree for each soma."""
    trees = [pruned(tree, network, settings.min_branch) for tree in grow(network, field, somata, settings)]
    if not field.is_mask:  # a mask is taken as it was drawn
        trees = [with_forks_moved_back(tree, network) for tree in trees]
    if len(trees) < 2:
        return trees
    return [replace(tree, touches=touches) for tree, touches in zip(trees, _touching(trees, network), strict=True)]


def _touching(trees: list[Tree], network: Network) -> list[bool]:
    """Whether each cell comes within about a neurite's width of another."""
    owner = np.repeat(np.arange(len(trees)), [len(tree.point) - 1 for tree in trees])
    points = network.points[np.concatenate([tree.point[1:] for tree in trees])]
    reach = 3 * network.points.typical(network.points.radius)
    search = KDTree(points.position)
    meetings = [owner[search.query_pairs(reach, output_type="ndarray")]]
    centers, radii = np.array([tree.soma.center for tree in trees]), np.array([tree.soma.radius for tree in trees])
    for cell, (center, radius) in enumerate(zip(centers, radii, strict=True)):
        somata = np.flatnonzero(np.linalg.norm(centers - center, axis=1) < radii + radius + reach)
        others = np.append(owner[search.query_ball_point(center, radius + reach / 2)], somata)
        meetings.append(np.column_stack([others, np.full_like(others, cell)]))
    pairs = np.vstack(meetings)
    return np.isin(np.arange(len(trees)), pairs[pairs[:, 0] != pairs[:, 1]]).tolist()


def _least_cable(cable: np.ndarray) -> float:
    if not cable.any():
        return _LEAST_CABLE
    return max(_LEAST_CABLE, _LEAST_CABLE_SHARE * np.quantile(cable, 0.5, weights=cable, method="inverted_cdf"))
