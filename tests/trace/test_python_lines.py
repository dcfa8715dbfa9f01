"""Whose line a sample is."""

import pytest

from ovdiag.runner.trace.python_lines import PythonLines
from ovdiag.runner.trace.python_stacks import Frame, own_frame

BINDING = "/usr/lib/python3/dist-packages/openvino/_ov_api.py"


@pytest.mark.parametrize("ids", [("7", "8"), ("0x7f2a10", "0x7f3b20")], ids=["3.11", "3.10"])
def test_only_the_threads_that_infer_have_hot_lines(ids):
    calling, idle = (f"thread ({each})" for each in ids)
    lines = PythonLines()
    lines.threads = {7}
    lines._add(
        f"{calling};main (/app.py:9);prepare (/app.py:3) 60\n"
        f"{calling};main (/app.py:10);infer ({BINDING}:132) 40\n"
        f"{idle};heartbeat (/app.py:20) 100\n"
    )
    assert [line[:2] for line in lines.hot_lines({})] == [("app.py:3 prepare", 60)]


@pytest.mark.parametrize("folder", ["/home/openvino", "/opt/intel/openvino/samples"])
@pytest.mark.parametrize(
    "library",
    [BINDING, "/opt/intel/openvino/python/openvino/_ov_api.py", "/srv/deps/openvino/_ov_api.py"],
)
def test_a_folder_named_openvino_holds_the_customers_code(folder, library):
    own = Frame("main", f"{folder}/app.py", 9)
    assert own_frame((own, Frame("infer", library, 132))) == own
