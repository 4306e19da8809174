"""Host copies of whatever a function returns, to compare and to show."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

import coursework as cw

_NUMBER, _LIST = "a Python number", "a list of Python numbers"


@dataclass(frozen=True)
class Snapshot:
    """`kind` is a phrase for the type and shape. Numbers are in `values`, or in a tuple's parts."""

    kind: str
    values: NDArray[Any] | None = None
    parts: tuple[Snapshot, ...] = ()
    text: str | None = None  # the repr of a string, or of a list that holds only text

    def fits(self, expected: Snapshot) -> bool:
        """Whether the types and shapes agree. An array will do where a list is wanted."""
        kind = self.kind
        if expected.kind.startswith(_LIST) and self.values is not None and self.values.ndim == 1:
            kind = f"{_LIST}, of length {len(self.values)}" if "array" in kind else kind
        pairs = zip(self.parts, expected.parts, strict=False)
        return kind == expected.kind and all(part.fits(wanted) for part, wanted in pairs)

    def same_as(self, expected: Snapshot) -> bool:
        """Equal within what float32 rounding, in any order of operations, can explain."""
        if not self.fits(expected) or self.text != expected.text:
            return False
        if self.values is not None and expected.values is not None:
            return np.allclose(
                1.0 * self.values, 1.0 * expected.values, rtol=2e-4, atol=2e-6, equal_nan=True
            )
        return all(a.same_as(b) for a, b in zip(self.parts, expected.parts, strict=True))

    @property
    def has_nan(self) -> bool:
        if self.values is None:
            return any(part.has_nan for part in self.parts)
        return bool(np.isnan(1.0 * self.values).any())

    def describe(self) -> str:
        if not self.parts:
            return self.kind
        return f"{self.kind} ({'; '.join(part.describe() for part in self.parts[:4])})"

    def __str__(self) -> str:
        if self.text is not None:
            return textwrap.shorten(self.text, 400) if len(self.text) > 400 else self.text
        if self.values is None:
            return "\n".join(map(str, self.parts)) or self.kind
        return np.array2string(
            self.values, 72, separator=", ", formatter={"float": "{:.6g}".format}, threshold=60
        )


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return repr(str(value))
    if not isinstance(value, list | tuple):
        return None
    texts = [text for item in value if (text := _as_text(item)) is not None]
    return f"[{', '.join(texts)}]" if len(texts) == len(value) else None


def snapshot(value: object) -> Snapshot:
    if isinstance(value, cw.Tensor):
        return Snapshot(f"a tensor of shape {value.shape}", value.numpy())
    if isinstance(value, Real):
        return Snapshot(_NUMBER, np.array(float(value)))
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        kind = f"a NumPy array of shape {value.shape}" if value.ndim else _NUMBER
        return Snapshot(kind, value.copy())
    if isinstance(value, list | tuple):
        if all(isinstance(item, Real) for item in value):
            return Snapshot(f"{_LIST}, of length {len(value)}", np.array(value, float))
        parts = tuple(map(snapshot, value))
        return Snapshot(f"a sequence of {len(value)}", parts=parts, text=_as_text(value))
    if isinstance(value, str):
        return Snapshot("a str", text=_as_text(value))
    if isinstance(value, dict):
        keys = sorted(value, key=str)
        parts = tuple(snapshot(value[key]) for key in keys)
        return Snapshot(
            f"a dict with the keys {', '.join(map(str, keys)) or '(none)'}", parts=parts
        )
    return Snapshot("None" if value is None else f"a {type(value).__name__}")
