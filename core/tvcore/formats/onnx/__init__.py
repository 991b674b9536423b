"""Nodes and graphs as ONNX models, and the places where ONNX means something else than TOSA."""

from tvcore.formats.onnx.differences import differences
from tvcore.formats.onnx.models import feeds, to_model

__all__ = ["differences", "feeds", "to_model"]
