import pytest
from typer.testing import CliRunner

from shollkit.cli.users import users
from shollkit.errors import InputError
from shollkit.service.storage import accounts as accounts_module
from tests.service.server import files_of


@pytest.fixture
def run(database):
    def invoke(*words):
        given = [*map(str, words), "--data", str(database.folder)]
        return CliRunner().invoke(users, given, catch_exceptions=False).stdout.strip()

    return invoke


def test_the_command_makes_a_service_that_keeps_only_hashes(command, tmp_path):
    assert command("users", "list", "--data", tmp_path / "new").returncode == 2
    token = command("users", "add", "north-lab", "--data", tmp_path / "new").stdout.strip()
    assert len(token) > 40
    assert not any(token[-20:].encode() in content for content in files_of(tmp_path).values())


def test_tokens_are_revoked_one_by_one_or_together(run, accounts):
    first, other, second = run("add", "north"), run("add", "south"), run("token", "North")
    session = accounts.open_session(accounts.by_token(first))
    assert "tokens: 1 (made" in run("list")
    with pytest.raises(InputError, match="no token number 2"):
        run("revoke", "north", "--token", 2)
    run("revoke", "north", "--token", 1)
    assert (accounts.by_token(first), accounts.by_session(session)) == (None, None)
    assert accounts.by_token(second).user == "north"
    run("revoke", "north")
    assert accounts.by_token(second) is None
    assert accounts.by_token(other).user == "south"


def test_sessions_expire(accounts, monkeypatch):
    caller = accounts.by_token(accounts.add("north"))
    assert accounts.by_session(accounts.open_session(caller)) == caller
    monkeypatch.setattr(accounts_module, "SESSION_SECONDS", -1)
    assert accounts.by_session(accounts.open_session(caller)) is None


@pytest.mark.parametrize("name", ["north", "NORTH", "a b", "../x", ""])
def test_a_name_that_is_taken_or_odd_is_refused(run, name):
    run("add", "north")
    with pytest.raises(InputError, match=r"exists|letters"):
        run("add", name)


def test_roots_never_overlap_the_services_data(run, database, tmp_path):
    run("add", "north")
    (tmp_path / "north").mkdir()
    assert run("roots", "north", "--add", tmp_path / "north") == str((tmp_path / "north").resolve())
    for folder in (tmp_path, database.folder, database.jobs_folder):
        with pytest.raises(InputError, match="overlaps"):
            run("roots", "north", "--add", folder)
    assert run("roots", "north", "--remove", tmp_path / "north") == ""


def test_quotas(run, accounts):
    run("add", "north")
    assert run("quotas", "north", "--disk-gb", 2000) == "north: 0 kB used of 2 TB"
    assert accounts.quota("north") == 2 * 10**12
    run("quotas", "north", "--default")
    assert run("quotas") == "north: 0 kB used of the default quota"
    for words in (["north", "--disk-gb", "nan"], ["--disk-gb", 1], ["nobody"]):
        with pytest.raises(InputError):
            run("quotas", *words)
