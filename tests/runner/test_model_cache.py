import pytest

from ovdiag.runner import model_cache
from ovdiag.settings import Settings
from ovdiag.views.captions import cache_caption
from tests.support import loaded


def load_with_cache(folder, device="CPU"):
    with loaded(device=device, cache=True, cache_dir=str(folder)) as session:
        return session.snapshot()


@pytest.mark.engine
def test_a_gpu_cache_misses_and_then_hits(gpu, tmp_path):
    first, second = load_with_cache(tmp_path, "GPU"), load_with_cache(tmp_path, "GPU")
    assert (first.effective.loaded_from_cache, second.effective.loaded_from_cache) == (False, True)
    assert cache_caption(first).startswith("Not cached yet")
    assert cache_caption(second).startswith("Loaded from the cache")


def test_clearing_removes_only_our_own_entries(tmp_path):
    theirs = {tmp_path / "123.blob", tmp_path / "notes.txt"}
    for path in theirs:
        path.write_text("the customer's")
    load_with_cache(tmp_path)
    assert load_with_cache(tmp_path).effective.loaded_from_cache
    assert model_cache.clear(Settings(cache_dir=str(tmp_path))) == (1, 1)
    assert set(tmp_path.iterdir()) == theirs


def test_a_folder_that_cannot_be_made_is_reported_and_the_model_still_runs(tmp_path):
    (tmp_path / "file").touch()
    run = load_with_cache(tmp_path / "file" / "cache")
    assert cache_caption(run) == "The cache folder cannot be written: a file is in the way."
