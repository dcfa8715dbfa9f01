"""OpenVINO's operations, wherever this release keeps them."""

try:
    import openvino.opset13 as ops
except ImportError:
    # Before 2025.0.
    import openvino.runtime.opset13 as ops

__all__ = ["ops"]
