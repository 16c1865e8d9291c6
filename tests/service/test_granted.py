import os
from pathlib import Path

import pytest

from shollkit.errors import InputError
from shollkit.service.storage import granted
from shollkit.service.storage.granted import GrantedFolder, NotGranted
from shollkit.study.archive import fill_folder
from shollkit.study.bounds import Bounds, TooLarge
from tests.service.server import files_of


@pytest.fixture(params=[True, False] if granted._CAN_OPEN_STEP_BY_STEP else [False], ids=lambda on: f"steps={on}")
def labs(request, tmp_path, monkeypatch):
    """My study, and another lab whose folder's name begins like mine. Both ways of opening a file are tried."""
    monkeypatch.setattr(granted, "_CAN_OPEN_STEP_BY_STEP", request.param)
    top = tmp_path.resolve()
    for path, text in {
        "lab/study/WT/cell.swc": "mine!!",
        "lab/raw/a.tif": "shared",
        "lab2/WT/cell.swc": "theirs",
    }.items():
        (top / path).parent.mkdir(parents=True)
        (top / path).write_text(text)
    return GrantedFolder(top / "lab/study", [top / "lab"]), top / "lab2"


def copied(mine, sizes=None):
    copy = mine.roots[0].parent / "copy"
    fill_folder(copy, sizes or mine.sizes(Bounds()), mine.open)
    return files_of(copy)


def test_hard_links_are_refused(labs):
    mine, theirs = labs
    (mine.folder / "hard.swc").hardlink_to(theirs / "WT/cell.swc")
    with pytest.raises(NotGranted, match="hard link"):
        copied(mine)


def test_other_folders_get_one_refusal_whether_or_not_they_exist(labs):
    mine, theirs = labs
    messages = set()
    for folder in (theirs, theirs / "absent", mine.folder / "../../lab2", theirs.parent, Path("study"), theirs / "\0"):
        with pytest.raises(NotGranted) as refusal:
            GrantedFolder(folder, mine.roots).sizes(Bounds())
        messages.add(str(refusal.value))
    assert len(messages) == 1


def test_the_services_own_data_is_out_of_reach_even_inside_a_root(labs):
    mine, _ = labs
    with pytest.raises(NotGranted):
        GrantedFolder(mine.folder, mine.roots, forbidden=[mine.folder / "WT"]).sizes(Bounds())


def test_a_file_that_grows_while_it_is_copied_is_refused(labs):
    mine, _ = labs
    sizes = mine.sizes(Bounds())
    (mine.folder / "WT/cell.swc").write_text("past what the quota allowed for")
    with pytest.raises(InputError, match="changed"):
        copied(mine, sizes)


def test_the_files_are_counted(labs):
    with pytest.raises(TooLarge):
        labs[0].sizes(Bounds(files=1))


if os.name == "posix":  # Windows has no named pipes among files, and needs a privilege to make links

    def swap_for_link(path, target):
        path.rename(path.with_name("old"))
        path.symlink_to(target)

    def test_links_within_the_root_are_followed(labs):
        mine, _ = labs
        (mine.folder / "images").symlink_to("../raw")
        assert copied(mine) == {"WT/cell.swc": b"mine!!", "images/a.tif": b"shared"}

    @pytest.mark.parametrize("target", ["WT", "WT/cell.swc", "absent"])
    def test_links_out_of_the_root_are_refused(labs, target):
        mine, theirs = labs
        (mine.folder / "review").symlink_to(theirs / target)
        with pytest.raises(NotGranted, match=r"^'review' is a link that leads outside your folders"):
            copied(mine)

    @pytest.mark.parametrize("swapped", ["WT", "WT/cell.swc"])
    def test_a_link_made_between_the_check_and_the_opening_is_refused(labs, swapped, monkeypatch):
        mine, theirs = labs
        sizes, check = mine.sizes(Bounds()), GrantedFolder._resolved

        def check_then_swap(self, path):
            target = check(self, path)
            swap_for_link(mine.folder / swapped, theirs / swapped)
            return target

        monkeypatch.setattr(GrantedFolder, "_resolved", check_then_swap)
        with pytest.raises(InputError, match=r"cannot be read|changed"):
            copied(mine, sizes)

    def test_a_root_that_becomes_a_link_grants_nothing(labs):
        mine, theirs = labs
        swap_for_link(mine.roots[0], theirs)
        with pytest.raises(NotGranted):
            GrantedFolder(mine.roots[0], mine.roots).sizes(Bounds())

    def test_a_loop_of_links_ends(labs):
        mine, _ = labs
        (mine.folder / "again").symlink_to(".")
        with pytest.raises(InputError, match="folders deep"):
            copied(mine)

    def test_a_named_pipe_does_not_hold_the_copy_up(labs):
        mine, _ = labs
        os.mkfifo(mine.folder / "pipe.swc")
        with pytest.raises(InputError, match="not an ordinary file"):
            copied(mine)


def test_browsing_shows_only_what_lies_under_the_roots(server, lab, tmp_path):
    for name in ("north/pilot 10", "north/pilot 2", "north/.hidden", "south/theirs"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "north/a.swc").touch()
    if os.name == "posix":
        (tmp_path / "north/out").symlink_to(tmp_path / "south")
    server.accounts.grant(lab.name, tmp_path / "north")

    def browse(name):
        return lab.get("/api/folders", params={"path": str(tmp_path / name)})

    top = browse("north").json()
    assert (list(top["folders"]), top["files"], top["parent"]) == (["pilot 2", "pilot 10"], 1, None)
    assert browse("north/pilot 2").json()["parent"] == str(tmp_path / "north")
    assert [browse(name).status_code for name in ("", "south", "north/../south")] == [403] * 3
