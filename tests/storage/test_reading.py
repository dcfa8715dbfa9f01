import gzip
import io
import json
import struct
import tarfile
import zipfile
import zlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ovdiag
from ovdiag.errors import BadInputError
from ovdiag.features import views_of
from ovdiag.records.report import side_by_side
from ovdiag.storage import png_format
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.json_format import MOST_BYTES, from_json, to_json
from ovdiag.storage.privacy import safe_to_post
from ovdiag.storage.reading import load_report
from ovdiag.views import terminal
from tests import reports
from tests.support import ROOT

thorough = settings(max_examples=30, suppress_health_check=list(HealthCheck))


def chunk(body):
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


ONE_PIXEL = (
    png_format.SIGNATURE
    + chunk(b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0))
    + chunk(b"IDAT" + zlib.compress(b"\0\0"))
    + chunk(b"IEND")
)


def opened(folder, content):
    (folder / "file").write_bytes(content)
    return ovdiag.load_report(folder / "file")


def show_every_way(report):
    for each in (report, safe_to_post(report, True), side_by_side([("a", report), ("b", report)])):
        screen = io.StringIO()
        terminal.draw(each, views_of(each), screen, verbose=False)
        assert "\x1b" not in screen.getvalue()
        assert all(write(each).encode() for write in TEXT_FORMATS.values())


@thorough
@given(reports.any_report)
def test_any_report_survives_json_and_png_and_can_be_shown(tmp_path, report):
    assert opened(tmp_path, to_json(report).encode()) == report
    assert opened(tmp_path, png_format.embed(ONE_PIXEL, to_json(report))) == report
    show_every_way(report)


@thorough
@given(
    st.booleans(), st.lists(st.tuples(st.integers(0, 10**6), st.binary(max_size=3))), st.integers()
)
def test_damaged_bytes_are_refused_plainly_or_read(tmp_path, as_png, edits, cut):
    text = reports.stored_bytes("format-1")
    content = bytearray(png_format.embed(ONE_PIXEL, text.decode()) if as_png else text)
    for at, replacement in edits:
        content[at % len(content) : at % len(content) + 1] = replacement
    try:
        report = opened(tmp_path, content if edits else content[: cut % len(content)])
    except BadInputError:
        return
    show_every_way(report)


def places(value):
    keys = (
        value
        if isinstance(value, dict)
        else range(len(value[:2]))
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(thorough, max_examples=80)
@given(
    st.integers(0, 10**6),
    st.sampled_from([None, -1, 0, 1e300, 10**400, "\x1b\ud800", [], {}, True]),
)
def test_a_wrong_value_anywhere_is_refused_plainly_or_read(position, value):
    document = json.loads(reports.stored_bytes("format-1"))
    every = list(places(document))
    holder, key = every[position % len(every)]
    holder[key] = value
    try:
        report = from_json(json.dumps(document).encode())
    except BadInputError:
        return
    show_every_way(report)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_json_as_windows_saves_it_with_keys_we_do_not_know(tmp_path, encoding):
    text = json.dumps({"format": 1, "new": [1], "runs": [{"settings": {"model": "模型.xml"}}]},
                      ensure_ascii=False, indent=1)  # fmt: skip
    mark = "\ufeff" * encoding.startswith("utf-16")
    report = opened(tmp_path, (mark + text).replace("\n", "\r\n").encode(encoding))
    assert report.runs[0].settings.model == "模型.xml"


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: b"", "it is empty"),
        (lambda: b'{"format": 2, "runs": 7}', "format 2.*newer ovdiag"),
        (lambda: b'{"name": "x"}', "not an ovdiag report"),
        (lambda: b'{"a":' + b"[" * 100_000, "nested deeper than a report"),
        (lambda: b" " * (MOST_BYTES + 1), "more than the 32 MiB"),
        (lambda: png_format.embed(ONE_PIXEL, " " * 4 * MOST_BYTES), "more than the 32 MiB"),
        (lambda: ONE_PIXEL, "holds no report.*Ask for the PNG"),
        (lambda: b"\xff\xd8\xff\xe0", "holds no report"),
        (lambda: b'{"format":1,"runs":[],"comparisons":[{"a":0,"b":1,"metric":""}]}', "not there"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, make, complaint):
    with pytest.raises(BadInputError, match=complaint):
        opened(tmp_path, make())


EMPTY = b'{"format": 1, "runs": []}'


def zipped(path, **files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_a_zipped_or_gzipped_report_opens(tmp_path):
    picture, packed = (ROOT / "tests/fixtures" / f"format-1{end}" for end in (".png", ".json.gz"))
    files = {"a/r.png": picture.read_bytes(), "__MACOSX/a/._r.png": b"x", "notes.txt": b"x"}
    assert load_report(zipped(tmp_path / "r.zip", **files)) == load_report(picture)
    (tmp_path / "r.json").write_bytes(gzip.decompress(packed.read_bytes()))
    assert load_report(packed) == load_report(tmp_path / "r.json")


def test_an_archive_without_one_whole_report_is_refused_with_the_cause(tmp_path):
    (tmp_path / "big.gz").write_bytes(gzip.compress(b" " * 2**26, 1))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"{}" * 999)[:20])
    causes = {
        tmp_path / "big.gz": "32 MiB",
        tmp_path / "cut.gz": "damaged or cut short",
        zipped(tmp_path / "big.zip", **{"a.json": b" " * 2**26}): "32 MiB",
        zipped(tmp_path / "two.zip", **dict.fromkeys(("a.json", "b.json"), EMPTY)): "2 reports",
        zipped(tmp_path / "model.zip", **{"a.xml": b"x"}): "holds no report",
    }
    for path, cause in causes.items():
        with pytest.raises(BadInputError, match=cause):
            load_report(path)


def test_a_report_is_found_among_the_other_files_of_an_archive(tmp_path):
    picture = ROOT / "tests/fixtures/format-1.png"
    others = {"calls.json": b'{"traceEvents": []}', "config.json": b'{"CPU": {}}'}
    packed = zipped(tmp_path / "r.zip", **{"./r.png": picture.read_bytes()}, **others)
    with tarfile.open(tmp_path / "r.tar.gz", "w:gz") as archive:
        archive.add(picture, "case/r.png")
        archive.add(ROOT / "README.md", "case/notes.md")
    assert load_report(packed) == load_report(picture)
    assert load_report(tmp_path / "r.tar.gz") == load_report(picture)
