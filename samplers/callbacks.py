"""Progress reports."""

from collections.abc import Callable

from torch import Tensor

type Callback = Callable[[float, Callable[[], Tensor] | None], None]
"""Told the share of the work that is done, with a way to get a preview. It cancels the work by raising."""


def no_callback(done: float, preview: Callable[[], Tensor] | None) -> None:
    pass


def subtask(callback: Callback, index: int, count: int) -> Callback:
    """The callback for one of `count` equal parts of the work."""
    return lambda done, preview: callback((index + done) / count, preview)
