import io
import stat
import tarfile
import zipfile
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shollkit.errors import Cancelled, InputError
from shollkit.service.zipping import zip_chunks
from shollkit.study.archive import open_archive, reading_archive
from shollkit.study.bounds import Bounds, TooLarge, find_study, plain_name
from tests.service.server import files_of, unzipped, zipped

STUDY = {"study.toml": b"[design]", "cells.csv": b"file", "WT/m1/10 µm.swc": b"1 1"}


def saved(folder, content):
    (folder / "sent.zip").write_bytes(content)
    return folder / "sent.zip"


def with_entry(name, content=b"x", **attributes):
    buffer = io.BytesIO(zipped(STUDY))
    with zipfile.ZipFile(buffer, "a") as packed:
        entry = zipfile.ZipInfo(name)
        packed.writestr(entry, content)
        for attribute, value in attributes.items():  # the index is written last
            setattr(entry, attribute, value)
    return buffer.getvalue()


def test_a_packed_study_unpacks_the_same_and_never_over_a_folder(tmp_path):
    big = {"stack.tif": bytes(range(256)) * 20_000, "a.zarr/.zarray": b"{}", "empty.txt": b""}
    first = open_archive(saved(tmp_path, zipped(STUDY | big)))
    chunks = list(zip_chunks({name: first / name for name in STUDY | big}))
    second = open_archive(saved(tmp_path, b"".join(chunks)))
    assert (first.name, second.name) == ("sent", "sent (2)")
    assert files_of(first) == files_of(second) == unzipped(b"".join(chunks)) == STUDY | big
    assert max(map(len, chunks)) < 2_200_000


def test_zips_as_macos_and_powershell_make_them(tmp_path):
    mac = zipped({"s/": b"", "s/study.toml": b"", "s/XX.swc": b"1", "__MACOSX/s/._study.toml": b"", "s/.DS_Store": b""})
    unflagged_utf8 = mac.replace(b"XX", "µ".encode())
    assert files_of(open_archive(saved(tmp_path, unflagged_utf8))) == {"study.toml": b"", "µ.swc": b"1"}
    windows = zipped({"s/study.toml": b"", "s/WT/": b"", "s/WT/X.swc": b"1"})
    windows = windows.replace(b"X.swc", "µ.swc".encode("cp437")).replace(b"s/WT/", b"s\\WT\\")
    assert files_of(open_archive(saved(tmp_path, windows))) == {"study.toml": b"", "WT/µ.swc": b"1"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_entry("../escaped.txt"), "leads outside"),
        (with_entry("WT/../../escaped.txt"), "leads outside"),
        (with_entry("..\\escaped.txt"), "leads outside"),
        (with_entry("link", b"..", external_attr=(stat.S_IFLNK | 0o777) << 16), "is a link"),
        (with_entry("./cells.csv"), "twice"),
        (with_entry("cells.csv/inner"), "both a file and a folder"),
        (with_entry("a/" * 40 + "deep"), "folders deep"),
        (with_entry("x" * 300), "too long"),
        (with_entry("line\nbreak"), "not text"),
        (with_entry("secret", flag_bits=1), "password"),
        (with_entry("bomb", compress_type=zipfile.ZIP_BZIP2), "Deflate"),
        (with_entry("understated", b"x" * 1000, file_size=10), "damaged"),
        (with_entry("overstated", file_size=1000), "damaged"),
        (zipped(STUDY)[:-30], "not a zip"),
        (zipped({"cells.csv": b""}), "shollkit init"),
        (zipped({"a/study.toml": b"", "b/study.toml": b""}), "several studies"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_zip_is_refused_and_leaves_nothing(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"sent\.zip: .*{cause}"):
        open_archive(saved(tmp_path, content))
    assert [path.name for path in tmp_path.iterdir()] == ["sent.zip"]


def test_an_absolute_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="leads outside"):
        open_archive(saved(tmp_path, with_entry(str(tmp_path / "escaped.txt"))))
    assert not (tmp_path / "escaped.txt").exists()


def test_a_cancelled_unpacking_leaves_nothing(tmp_path):
    def cancel(done, total):
        if done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        open_archive(saved(tmp_path, zipped(STUDY)), cancel)
    assert [path.name for path in tmp_path.iterdir()] == ["sent.zip"]


def test_bounds_count_folders_and_whole_blocks():
    sizes = {"a/b/c": 1, "a/d": 10_000}
    assert Bounds(files=4, size=10_001).measure(sizes) == 3 * 4096 + 10_000
    for bounds in (Bounds(files=3), Bounds(size=10_000)):
        with pytest.raises(TooLarge):
            bounds.measure(sizes)


def test_an_endless_index_is_refused_before_it_is_read(tmp_path):
    index = 2_000_000  # of zeros, which would count as damage if they were parsed
    end = b"PK\x05\x06" + bytes(4) + b"\x01\x00" * 2 + index.to_bytes(4, "little") + bytes(6)
    with pytest.raises(TooLarge), reading_archive(saved(tmp_path, bytes(index) + end), Bounds(files=10)):
        pass


def test_the_topmost_study_is_the_one():
    assert find_study(["x/inner/study.toml", "x/study.toml", "y/old-study.toml"]) == PurePosixPath("x")


@given(st.lists(st.sampled_from(["a", "..", ".", "/", "\\", "C:", " ", "µ"]), max_size=7).map("".join))
def test_an_accepted_name_stays_inside_on_every_system(name):
    try:
        plain = plain_name(name)
    except InputError:
        return
    for top in (PurePosixPath("/top"), PureWindowsPath("D:/top")):
        assert top in (top / plain).parents
        assert ".." not in (top / plain).parts


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_zip_unpacks_or_is_refused(tmp_path_factory, damage):
    content = bytearray(zipped(STUDY))
    for place, value in damage:
        content[place % len(content)] = value
    path = saved(tmp_path_factory.mktemp("damaged"), content)
    try:
        assert set(files_of(open_archive(path)).values()) <= set(STUDY.values())
    except InputError:
        assert list(path.parent.iterdir()) == [path]


def tarred(files, *others):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as packed:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            packed.addfile(entry, io.BytesIO(content))
        for entry in others:
            packed.addfile(entry)
    return buffer.getvalue()


def test_a_tar_is_unpacked_like_a_zip(tmp_path):
    files = STUDY | {"d" * 150 + "/long.swc": b"1"}
    assert files_of(open_archive(saved(tmp_path, tarred(files)))) == files


def test_a_bad_tar_is_refused(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, ".."
    causes = {
        "is a link": tarred(STUDY, link),
        "leads outside": tarred(STUDY | {"../escaped": b""}),
        "stops early": tarred(STUDY)[:1024],
        "too long": tarred(STUDY | {"x" * 5000: b""}),
    }
    for cause, content in causes.items():
        with pytest.raises(InputError, match=cause):
            open_archive(saved(tmp_path, content))
    assert [path.name for path in tmp_path.iterdir()] == ["sent.zip"]
