"""Batches for a training loop: decoded, transformed and stacked ahead of the consumer."""

from .loader import Loader

__all__ = ["Loader"]
