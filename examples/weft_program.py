"""Where the scripts beside this one find `weft`."""

from pathlib import Path

_BUILT = Path(__file__).resolve().parents[1] / "build/bin/weft"
# That of these sources, or else the one on PATH.
WEFT = _BUILT if _BUILT.exists() else Path("weft")
