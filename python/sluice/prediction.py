"""What compressing an array would give, from a sample of it. See docs/predict.md."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from numpy.typing import ArrayLike

from sluice._library import TYPES, Context, Fill, Pinned
from sluice.arrays import as_array, engine_values
from sluice.errors import UsageError

_GOAL_PSNR, _GOAL_RATIO = 0, 1


@dataclass(frozen=True)
class Prediction:
    mode: str  # as compress() takes it
    codec: str
    bound: float  # the absolute one that the mode comes to; 0 if there is none
    ratio: float
    seconds: float  # of coding, on one core of this machine
    psnr: float  # in dB, over the range; infinite if no value moves


class _Answer(ctypes.Structure):
    _fields_ = (
        ("ratio", ctypes.c_double),
        ("seconds", ctypes.c_double),
        ("psnr", ctypes.c_double),
        ("bound", ctypes.c_double),
        ("codec", ctypes.c_char_p),
    )

    def under(self, mode: str) -> Prediction:
        return Prediction(
            mode, self.codec.decode(), self.bound, self.ratio, self.seconds, self.psnr
        )


@overload
def predict(
    array: ArrayLike,
    mode: str | None = None,
    *,
    psnr: float | None = None,
    ratio: float | None = None,
    codec: str = "auto",
    fill: Fill = None,
) -> Prediction: ...


@overload
def predict(
    array: ArrayLike, mode: Sequence[str], *, codec: str = "auto", fill: Fill = None
) -> list[Prediction]: ...


def predict(
    array: ArrayLike,
    mode: str | Sequence[str] | None = None,
    *,
    psnr: float | None = None,
    ratio: float | None = None,
    codec: str = "auto",
    fill: Fill = None,
) -> Prediction | list[Prediction]:
    """Predicts compress() for a mode or for each of several, or finds the mode that meets a goal.

    With none of `mode`, `psnr` and `ratio`, the mode is lossless.
    """
    if sum(given is not None for given in (mode, psnr, ratio)) > 1:
        raise UsageError("give only one of mode, psnr and ratio")
    context, answer = Context(codec=codec, fill=fill), _Answer()
    values = as_array(array)
    fortran = values.flags.f_contiguous and not values.flags.c_contiguous
    data, kind, shape = engine_values(values.T if fortran else values)
    context.set_shape(shape)
    with Pinned(data) as source:
        buffer = (TYPES[kind], source.address, source.size)

        def under(words: str) -> Prediction:
            context.set_mode(words)
            context.call("predict", *buffer, ctypes.byref(answer))
            return answer.under(words)

        goal, least = (_GOAL_RATIO, ratio) if psnr is None else (_GOAL_PSNR, psnr)
        if least is not None:
            context.call("find_bound", *buffer, goal, float(least), ctypes.byref(answer))
            return answer.under(f"abs:{answer.bound!r}" if answer.bound else "lossless")
        if mode is None or isinstance(mode, str):
            return under("lossless" if mode is None else mode)
        return [under(words) for words in mode]
