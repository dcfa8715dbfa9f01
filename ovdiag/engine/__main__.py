"""The engine process. It is started by path, so it needs no installed ovdiag."""

import gc
import importlib.util
import sys
from pathlib import Path


def _import_own_package() -> None:
    """Import this copy of ovdiag without putting its neighbours on the path."""
    folder = Path(__file__).absolute().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder.resolve()]
    spec = importlib.util.spec_from_file_location("ovdiag", folder.parent / "__init__.py")
    assert spec
    assert spec.loader
    sys.modules["ovdiag"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036  (it may be a customer's)
        sys.exit("ovdiag needs Python 3.10 or later, and this is " + sys.version.split()[0])
    _import_own_package()
    # OpenVINO imports its model converter if it can, which costs every engine time and memory.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    # Importing makes no garbage, so collecting during it only delays the start.
    gc.disable()
    from ovdiag.engine.server import serve

    gc.enable()
    serve()
