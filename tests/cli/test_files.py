"""Each kind of bad file: its message and its exit status."""

import io
import os
import tarfile

import numpy as np
import onnx
import openvino as ov
import pytest

from ovdiag.cli.main import main
from tests import models
from tests.support import ovdiag, report_of

pytestmark = pytest.mark.engine


def holding(name, content):
    def write(folder):
        (folder / name).write_bytes(content)
        return folder / name

    return write


def short_weights(folder):
    xml = models.convolution(folder, "m")
    xml.with_suffix(".bin").write_bytes(b"x" * 100)
    return xml


def renamed_copy(folder):
    return models.convolution(folder, "m").rename(folder / "m (1).xml")


def lost_external_data(folder):
    model = onnx.load(models.onnx_relu(folder, operation="Add"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((1, 8), np.float32), "w"))
    model.graph.node[0].input.append("w")
    onnx.save(
        model, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0
    )
    (folder / "m.data").unlink()
    return folder / "m.onnx"


def tar(folder):
    with tarfile.open(folder / "m.onnx", "w") as archive:
        archive.addfile(tarfile.TarInfo("m.xml"), io.BytesIO())
    return folder / "m.onnx"


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (holding("m.onnx", b""), "m.onnx is empty"),
        (holding("m.onnx", b"version https://git-lfs.github.com/spec/v1"), "Git LFS pointer"),
        (holding("m.xml", b"\n<!DOCTYPE html><html>"), "saved web page"),
        (holding("m.zip", b"PK\x03\x04"), "zip archive"),
        (tar, "tar archive"),
        (holding("m.pt", b"PK\x03\x04"), "Export it to ONNX"),
        (holding("m.safetensors", b"1234"), "Export it to ONNX"),
        (holding("m.xml", b'<net version="7"/>'), "IR version 7"),
        (holding("m.xml", b"<project/>"), "not an OpenVINO model"),
        (holding("m.bin", b"1234"), "needs m.xml beside it"),
        (holding("m.onnx", b"\x07 some noise"), "OpenVINO cannot read m.onnx"),
        (holding("m.blob", b"1234" * 100), "m.blob does not import on CPU"),
        (short_weights, "has 100 bytes and the model needs 432"),
        (renamed_copy, "m (1).bin beside it. The nearest name there is m.bin"),
        (lost_external_data, "its weights file m.data is missing"),
        (lambda folder: models.onnx_relu(folder, operation="Frob"), "uses the operation Frob"),
    ],
)
def test_a_bad_file_is_named_for_what_it_is(tmp_path, capsys, monkeypatch, write, complaint):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert main(["run", str(write(tmp_path)), "--in-process"]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert complaint in message
    assert ".cpp" not in message


def test_a_blob_is_imported_and_says_what_no_longer_applies(tmp_path):
    exported = ov.Core().compile_model(models.convolution(tmp_path), "CPU").export_model()
    (tmp_path / "m.blob").write_bytes(exported.getvalue())
    (run,) = report_of("run", tmp_path / "m.blob", "--iterations", 3, "--batch", 4)["runs"]
    assert (run["summary"]["iterations"], run["effective"]["batch"]) == (3, 1)
    assert "no longer apply" in run["effective"]["notes"][0]


def test_a_pasted_command_sets_up_the_run_and_flags_beside_it_win(tmp_path):
    command = f'benchmark_app -m "{models.convolution(tmp_path)}" -nireq 3 -b 2 -ip u8 -niter 6'
    (run,) = report_of("run", "--feed", "copy", "--like", command)["runs"]
    assert [run["effective"][key] for key in ("requests", "batch", "feed")] == [3, 2, "copy"]
    assert (run["model"]["inputs"][0]["type"], run["summary"]["iterations"]) == ("u8", 6)


def test_no_output_overwrites_weights_inputs_or_a_link_to_one(tmp_path):
    model, other = models.convolution(tmp_path), models.convolution(tmp_path, "other")
    np.save(data := tmp_path / "frame.npy", np.ones((1, 3, 16, 16), np.float32))
    os.link(model, link := tmp_path / "link.json")
    for target in (model.with_suffix(".bin"), other.with_suffix(".bin"), data, link):
        before = target.read_bytes()
        done = ovdiag("run", model, "--input", data, "--also", other, "--csv", target)
        assert (done.returncode, "would overwrite the input" in done.stderr) == (2, True)
        assert target.read_bytes() == before
