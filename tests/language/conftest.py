import pytest

from tests import decoders


@pytest.fixture(scope="session")
def chat(tmp_path_factory):
    return decoders.export(tmp_path_factory.mktemp("models") / "secret-chat")


@pytest.fixture(scope="session")
def heavy(tmp_path_factory):
    """Its weights outgrow a CPU's caches, so memory speed limits its tokens."""
    return decoders.export(tmp_path_factory.mktemp("models") / "heavy", layers=6, width=1024)
