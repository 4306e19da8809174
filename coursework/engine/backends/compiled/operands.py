"""Memory as the compiled kernels want it: by address."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from coursework.engine.backends.compiled.commands import aligned
from coursework.engine.backends.cpu import no_room
from coursework.engine.backends.interface import DType, Shape
from coursework.engine.backends.layout import is_contiguous

Buffer = tuple[NDArray[np.uint8], int, int, DType]  # memory, address, bytes skipped in it, type


def allocate(count: int, dtype: DType) -> Buffer:
    try:
        return *aligned(count * dtype.itemsize), dtype
    except (MemoryError, ValueError):
        raise no_room(count * dtype.itemsize) from None


class Operand:
    __slots__ = ("address", "buffer", "dtype", "layout", "shape", "start")

    def __init__(self, buffer: Buffer, start: int, shape: Shape, strides: Shape) -> None:
        self.buffer, self.start, self.shape = buffer, start, shape
        self.dtype = dtype = buffer[3]
        self.address = buffer[1] + start * dtype.itemsize
        self.layout = (shape, strides, dtype)

    def array(self) -> NDArray[Any]:
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        memory, _, skipped, dtype = self.buffer
        size = dtype.itemsize
        strides = [stride * size for stride in self.layout[1]]
        return np.ndarray(self.shape, dtype, memory, skipped + self.start * size, strides)


def are_contiguous(*operands: Operand | None) -> bool:
    return all(one is None or is_contiguous(one.shape, one.layout[1]) for one in operands)
