"""Times many models on many devices: `ovdiag matrix`."""

from ovdiag.features.feature import Feature
from ovdiag.features.matrix import view
from ovdiag.features.matrix.request import MatrixRequest

FEATURE = Feature(
    "matrix", "time many models on many devices", MatrixRequest, view.view, streams_calls=True
)
