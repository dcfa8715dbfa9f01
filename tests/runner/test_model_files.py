import pytest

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
