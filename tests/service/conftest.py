import shutil

import pytest

from tests.support.programs import Postgres
from tests.support.server import Server


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("shared") / "data") as server:
        yield server


@pytest.fixture
def server(shared_server):
    """A running server with nobody enrolled."""
    for person in list(shared_server.client.people()):
        shared_server.client.delete_person(person.person_id)
    return shared_server


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.stop()
    shutil.rmtree(server.folder)
