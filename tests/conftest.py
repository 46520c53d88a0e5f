import os

import pytest
from hypothesis import settings

from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
for name in [name for name in os.environ if name.startswith("MIEN_")]:
    del os.environ[name]  # a developer's own settings must never point a test at real data


@pytest.fixture
def start(tmp_path):
    """Starts real servers, each on a data folder of its own unless told otherwise."""
    started = []

    def start(data=None, **settings):
        started.append(Server(data or tmp_path / f"data{len(started)}", **settings))
        return started[-1].start()

    yield start
    for server in started:
        server.kill()
