"""Progress reports."""

from collections.abc import Callable

from torch import Tensor

Callback = Callable[[float, Callable[[], Tensor] | None], None]
"""Told the share of the work that is done, with a way to get a preview. It cancels the work by raising."""


def no_callback(done: float, preview: Callable[[], Tensor] | None) -> None:
    pass


def subtask(watch: Callback, index: int, count: int) -> Callback:
    """The watch for one of `count` equal parts of the work."""
    return lambda done, preview: watch((index + done) / count, preview)
