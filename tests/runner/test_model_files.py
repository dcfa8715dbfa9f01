import subprocess
import sys

import numpy as np
import onnx
import pytest

from ovdiag.runner.model_files import files_of, locate_model
from tests import models
from tests.support import ROOT, loaded, posix_only


def opens(path):
    with loaded(path) as session:
        return session.snapshot().summary.compile_ms > 0


def test_the_weights_or_the_folder_open_the_model(tmp_path):
    xml = models.convolution(tmp_path)
    assert locate_model(str(xml.with_suffix(".bin"))) == locate_model(str(tmp_path)) == xml


def test_upper_case_names_and_any_script(tmp_path):
    xml = models.convolution(tmp_path)
    xml.with_suffix(".bin").rename(tmp_path / "模型 1.BIN")
    assert opens(xml.rename(tmp_path / "模型 1.XML"))
    assert opens(models.tflite_relu(tmp_path).rename(tmp_path / "M.TFLITE"))
    assert opens(models.onnx_relu(tmp_path).rename(tmp_path / "M.ONNX"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_xml_as_windows_saves_it(tmp_path, encoding):
    xml = models.convolution(tmp_path)
    xml.write_text(xml.read_text(), encoding=encoding, newline="\r\n")
    assert opens(xml)


@posix_only
def test_a_symlinked_pair(tmp_path):
    xml = models.convolution(tmp_path)
    for suffix, blob in ((".xml", "a1"), (".bin", "b2")):
        (tmp_path / f"m{suffix}").symlink_to(xml.with_suffix(suffix).rename(tmp_path / blob))
    assert opens(tmp_path / "m.xml")


@pytest.mark.parametrize("write", models.EVERY_FORMAT)
def test_a_model_is_read_from_its_own_files_only(tmp_path, write):
    path = write(tmp_path)
    written = sorted(tmp_path.iterdir())
    (tmp_path / "other.bin").touch()
    assert sorted(files_of(path)) == written


def test_a_saved_models_files_leave_out_what_else_lies_there(tmp_path):
    own = [tmp_path / "saved_model.pb", tmp_path / "variables/variables.index"]
    own[1].parent.mkdir()
    for path in (*own, tmp_path / "report.json"):
        path.touch()
    assert files_of(tmp_path) == own


def with_external_weights(folder):
    """In an initializer, and in a constant of a branch."""
    helper, row = onnx.helper, np.ones(8, np.float32)
    y = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [8])
    constant = helper.make_node("Constant", [], ["y"], value=onnx.numpy_helper.from_array(row, "c"))
    branch = helper.make_graph([constant], "branch", [], [y])
    choice = helper.make_node("If", ["x"], ["y"], then_branch=branch, else_branch=branch)
    graph = helper.make_graph([choice], "g", [], [y], [onnx.numpy_helper.from_array(row, "w")])
    options = {"all_tensors_to_one_file": False, "size_threshold": 0, "convert_attribute": True}
    onnx.save(helper.make_model(graph), folder / "m.onnx", save_as_external_data=True, **options)
    return folder / "m.onnx"


def test_onnx_external_data_is_found_without_openvino(tmp_path):
    path = with_external_weights(tmp_path)
    assert files_of(path) == [path, tmp_path / "c", tmp_path / "w"]
    program = "import sys, ovdiag.runner.model_files; sys.exit('openvino' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0


def test_a_damaged_model_still_names_itself(tmp_path):
    path = with_external_weights(tmp_path)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], *(whole[:at] + b + whole[at + 1 :] for b in (b"\0", b"\xff"))):
            path.write_bytes(damaged)
            assert files_of(path)[0] == path
