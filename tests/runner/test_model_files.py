import pytest

from ovdiag.records.errors import BadInputError
from ovdiag.runner.model_files import locate_model
from tests import models
from tests.support import loaded, posix_only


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


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("m.onnx", b"", "m.onnx is empty"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
        ("m.xml", b"\n<!DOCTYPE html><html>", "saved web page"),
        ("m.zip", b"PK\x03\x04", "zip archive"),
        ("m.pt", b"PK\x03\x04", "Export it to ONNX"),
        ("m.xml", b'<net version="7"/>', "IR version 7"),
        ("m.xml", b"<project/>", "not an OpenVINO model"),
        ("m.bin", b"1234", "needs m.xml beside it"),
        ("m.onnx", b"\x07 some noise", "OpenVINO cannot read m.onnx"),
    ],
)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInputError, match=complaint):
        opens(tmp_path / name)


def test_missing_and_short_weights(tmp_path):
    xml = models.convolution(tmp_path, "m")
    xml.with_suffix(".bin").write_bytes(b"x" * 100)
    with pytest.raises(BadInputError, match="has 100 bytes and the model needs 432"):
        opens(xml)
    with pytest.raises(BadInputError, match=r"m \(1\)\.bin beside it\. The nearest .* m\.bin"):
        opens(xml.rename(tmp_path / "m (1).xml"))


def test_an_unsupported_operation_is_named(tmp_path):
    with pytest.raises(BadInputError, match="Frobnicate"):
        opens(models.onnx_relu(tmp_path, operation="Frobnicate"))
