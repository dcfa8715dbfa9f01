import json
import sys

import pytest

from ovdiag.engine import builtin_models
from tests.support import ovdiag
from tests.trace.building import native

collect_ignore_glob = ["test_*"] * (sys.platform != "linux")


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("programs")


@pytest.fixture(scope="session")
def tiny(built):
    builtin_models.write("tiny", built / "tiny.xml")
    return built / "tiny.xml"


@pytest.fixture(scope="session")
def squeezenet(built):
    builtin_models.write("squeezenet", built / "squeezenet.xml")
    return built / "squeezenet.xml"


@pytest.fixture(scope="session")
def cpp(built):
    return native("habits.cpp", built)


class Traced:
    def __init__(self, done):
        self.done, self.report = done, json.loads(done.stdout)
        self.trace, self.findings = self.report["trace"], self.report["findings"]

    @property
    def model(self):
        (only,) = self.trace["models"]
        return only

    def counts(self):
        return [self.model[key] for key in ("compiles", "requests", "calls", "async_calls")]

    def said(self, check, *statuses):
        own = (f for f in self.findings if f["id"] == check and f["status"] in statuses)
        return " ".join(f"{f['title']} {f['evidence']} {f['action']}" for f in own)

    def finding(self, check):
        return next(finding for finding in self.findings if finding["id"] == check)

    def problems(self):
        return [finding["title"] for finding in self.findings if finding["status"] == "problem"]


@pytest.fixture
def traced():
    def run(*command, flags=(), **options):
        done = ovdiag("trace", "--json", "-", *flags, "--", *command, **options)
        assert done.returncode == 0, done.stderr
        return Traced(done)

    return run
