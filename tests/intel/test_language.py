"""A language model on Intel's driver."""

from tests import decoders


def test_it_runs_with_paged_attention_and_then_from_the_cache(intel, tmp_path):
    words = ("run", decoders.export(tmp_path / "chat"), "--iterations", 8)
    runs = [
        intel.report(*words, "--cache-dir", tmp_path / "cache", chip="mtl")["runs"][0]
        for _ in range(2)
    ]
    assert [run["effective"]["loaded_from_cache"] for run in runs] == [False, True]
    assert (runs[1]["effective"]["devices"], runs[1]["effective"]["attention"]) == (
        ["GPU.0"],
        "paged",
    )
    assert min(runs[1]["generation"]["tokens_per_s"], runs[1]["summary"]["gpu_bytes"]) > 0
