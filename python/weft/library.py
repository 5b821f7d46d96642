"""Finds libweft, and declares what weft.h does."""

import ctypes
import enum
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

SONAME = "libweft.so.0"


class Status(enum.IntEnum):
    OK = 0
    INVALID_ARGUMENT = 1
    MISMATCH = 2
    RUN_FAILED = 3
    TIMEOUT = 4
    RANK_LOST = 5
    NO_FABRIC = 6
    ABORTED = 7


class Type(enum.IntEnum):
    FLOAT32 = 0
    FLOAT64 = 1
    FLOAT16 = 2
    BFLOAT16 = 3
    INT32 = 4
    INT64 = 5
    FLOAT8_E4M3 = 6
    FLOAT8_E5M2 = 7
    INT8 = 8
    UINT8 = 9


class Op(enum.IntEnum):
    SUM = 0
    MIN = 1
    MAX = 2
    PROD = 3
    AVG = 4


class RawReport(ctypes.Structure):
    _fields_ = (
        ("time_ps", c_int64),
        ("size", c_int64),
        ("algorithm", c_char_p),
        ("fallback", c_char_p),
    )


_TENSORS = (c_void_p, c_void_p, c_void_p, c_size_t, c_int)
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "weft_comm_create": (c_int, c_char_p, c_int, c_int, c_double, POINTER(c_void_p)),
    "weft_comm_destroy": (None, c_void_p),
    "weft_comm_abort": (None, c_void_p),
    "weft_comm_set_algorithm": (c_int, c_void_p, c_char_p),
    "weft_allreduce": (c_int, *_TENSORS, c_int),
    "weft_reduce": (c_int, *_TENSORS, c_int, c_int),
    "weft_broadcast": (c_int, *_TENSORS, c_int),
    "weft_reducescatter": (c_int, *_TENSORS, c_int),
    "weft_allgather": (c_int, *_TENSORS),
    "weft_alltoall": (c_int, *_TENSORS),
    "weft_barrier": (c_int, c_void_p),
    "weft_last_report": (POINTER(RawReport), c_void_p),
    "weft_last_error": (c_char_p,),
}


@functools.cache
def load() -> ctypes.CDLL:
    """From $WEFT_LIBRARY, the build or installation that holds this package, or the loader."""
    package = Path(__file__).resolve().parent
    near = (package / "../../build/lib" / SONAME, package / "../../.." / SONAME)
    found = next((str(each) for each in near if each.exists()), SONAME)
    path = os.environ.get("WEFT_LIBRARY") or found
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise OSError(
            f"cannot load libweft ({error}); install it, or set WEFT_LIBRARY to its path"
        ) from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library
