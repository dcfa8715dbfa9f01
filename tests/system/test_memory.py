"""An integrated GPU's buffers are the box's memory too."""

from types import SimpleNamespace

import pytest

from ovdiag.measuring.alternation import has_room_beside
from ovdiag.records.run import Effective, Run, Summary
from ovdiag.settings import Settings
from ovdiag.system import memory

GIB = 2**30


def test_a_containers_shared_memory_is_not_free(monkeypatch):
    files = {"memory.max": str(GIB), "memory.stat": f"anon {GIB // 4}\nfile 9\nshmem {GIB // 2}"}
    monkeypatch.setattr(
        memory, "read_text", lambda path: files.get(str(path).rpartition("/")[2], "")
    )
    assert memory.free_bytes() <= GIB // 4


@pytest.mark.parametrize("is_integrated", [True, False])
def test_only_an_integrated_gpus_buffers_take_room(monkeypatch, is_integrated):
    monkeypatch.setattr(memory, "free_bytes", lambda: GIB)
    summary = Summary(rss_peak_bytes=GIB // 4, gpu_bytes=GIB)
    run = Run(Settings(), effective=Effective(is_integrated=is_integrated), summary=summary)
    assert has_room_beside(SimpleNamespace(pid=1, snapshot=lambda: run)) != is_integrated
