import pytest

from shollkit.service.storage.accounts import Accounts
from shollkit.service.storage.database import Database
from tests.service.server import Server, files_of
from tests.study.studies import star_study


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One slot, so that its process serves every job and imports the libraries once."""
    with Server(tmp_path_factory.mktemp("service"), "--slots", 1, "--jobs", 1) as running:
        yield running


@pytest.fixture
def lab(server):
    return server.new_user()


@pytest.fixture(scope="session")
def stars(tmp_path_factory):
    """The files of a study of 12 cells."""
    return files_of(star_study(tmp_path_factory.mktemp("stars")))


@pytest.fixture
def database(tmp_path):
    return Database(tmp_path / "data", create=True)


@pytest.fixture
def accounts(database):
    return Accounts(database)
