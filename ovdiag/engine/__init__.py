"""Loads, feeds, infers and times. The only package that imports openvino.

It needs only Python 3.10, numpy and openvino.
"""

import os
import sys

# `import openvino` reports to an analytics service. Older releases ignore the variable, and fall
# back to a stub when the package is missing.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
