from functools import partial

import pytest

from tests.traces.replay import GuardedServer


@pytest.fixture
def server(tmp_path):
    """Makes a guarded server of one agent, from its name and its settings."""
    return partial(GuardedServer, tmp_path)
