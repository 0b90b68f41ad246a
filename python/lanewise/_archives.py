"""`.npz` archives, which NumPy reads and writes for us.

`zipfile` and `shutil` are imported where they are used, since they would slow the package's import.
"""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from lanewise import _core
from lanewise._core import FileError, Tensor
from lanewise._creation import DeviceLike, asarray
from lanewise._errors import wrong_type

Path = str | bytes | os.PathLike[str]

_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])  # As `save` stores it.


def _on_host(x: Tensor) -> np.ndarray[Any, Any]:
    if x.dtype != _core.bfloat16:
        return x.numpy()
    bits = _core.astype(x, _core.float32).numpy().view(np.uint32)
    return np.asarray(bits >> 16, np.uint16).view(_BFLOAT16)


def _on_device(array: np.ndarray[Any, Any], device: DeviceLike) -> Tensor:
    if array.dtype != _BFLOAT16:
        return asarray(array, device=device)
    bits = np.asarray(array["bfloat16"].astype(np.uint32) << 16)
    return asarray(bits.view(np.float32), dtype=_core.bfloat16, device=device)


def _save(path: Path, compress: bool, listed: tuple[Tensor, ...], named: dict[str, Any]) -> None:
    import shutil
    import zipfile

    tensors = {f"arr_{k}": x for k, x in enumerate(listed)} | named
    if len(tensors) != len(listed) + len(named):
        raise wrong_type("savez is given two tensors with one name.", "name each of them.")
    for name, x in tensors.items():
        if not isinstance(x, Tensor):
            raise wrong_type(
                f"savez is given something that is no tensor, as {name!r}.",
                "convert it with lw.asarray.",
            )
    target = os.path.realpath(os.fsdecode(path))
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(16).hex()}.tmp")
    compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    try:
        with zipfile.ZipFile(draft, "x", compression) as archive:
            for name, x in tensors.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, _on_host(x))
        if os.path.exists(target):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise FileError(
            f'"{target}" cannot be written: {error.strerror}.\n'
            "Fix: check the folder, its permissions and its free space."
        ) from None
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def savez(path: Path, /, *listed: Tensor, **named: Tensor) -> None:
    """Writes a `.npz` archive at exactly this path. If that fails, an existing file stays."""
    _save(path, False, listed, named)


def savez_compressed(path: Path, /, *listed: Tensor, **named: Tensor) -> None:
    """`savez`, with compression."""
    _save(path, True, listed, named)


def load(path: Path, *, device: DeviceLike = None) -> Any:
    """Reads a `.npy` file as a tensor, or a `.npz` archive as a dict of them."""
    import zipfile
    import zlib

    try:
        return _core.load(path, device=device)
    except FileError:
        if not os.path.isfile(path) or not zipfile.is_zipfile(os.fsdecode(path)):
            raise
    tensors, place = {}, ""
    try:
        with np.load(os.fsdecode(path), allow_pickle=False) as archive:
            for name in archive.files:
                place = f" at {name!r}"
                tensors[name] = _on_device(np.asarray(archive[name]), device)
    except (OSError, EOFError, ValueError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise FileError(
            f'"{os.fsdecode(path)}" cannot be read{place}: {reason}.\n'
            "Fix: give a whole archive that holds only arrays of numbers."
        ) from None
    return tensors
