"""Files as labs keep them, with counts that can be worked out by eye."""

from tests.study.studies import star

PATTERN = "{treatment}_prep-{culture}_cell-{cell}"
# Cell c of culture n has 2n + c + 1 dendrites of 25 µm. Cultures 0 to 2 are controls.
NAMED = {
    f"{'ctrl' if n < 3 else 'drug'}_prep-{n}_cell-{c}.swc": star([25] * (2 * n + c + 1)).encode()
    for n in range(6)
    for c in range(2)
}
BLIND = {f"m{n}/cell{c}.swc": star([25] * (2 * n + c + 1)).encode() for n in range(6) for c in range(2)}
MICE = b"animal;genotype\n" + b"".join(b"m%d;%s\n" % (n, b"WT" if n < 3 else b"KO") for n in range(6))
COUNTS = b"mouse,cell,radius,intersections\n" + b"".join(
    b"m%d,c%d,%d,%d\n" % (n, c, radius, count)
    for n in range(6)
    for c in range(2)
    for radius, count in ((10, 3 + n + c), (20, 2 + n), (30, 0))
)
