"""The container: named arrays beside a JSON header that has the format's version."""

import json
import os
import pathlib
import shutil
import uuid
import zipfile
import zlib
from typing import Any

import numpy as np

File = str | os.PathLike[str]

VERSION = 1


def write_archive(file: File, contents: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """A draft takes the file's place only once it is whole."""
    header = {"format": "jaxpen", "version": VERSION, "result": contents}
    entries: dict[str, Any] = {"header": np.array(json.dumps(header, default=_refuse)), **arrays}
    target = pathlib.Path(file).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {file}: there is no folder {target.parent}.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot save {file}: it is a directory.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot save {file}: it is a pipe, socket or device, not a regular file.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:  # Given a name, NumPy would add ".npz" to it.
            if target.exists():
                shutil.copymode(target, draft)
            np.savez_compressed(stream, **entries)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_archive(file: File) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with open(file, "rb") as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                header = _read_header(archive)
                arrays = dict(archive) if header.get("version") == VERSION else {}
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{file} is truncated, damaged or not a file from jaxpen.save: {error}."
            ) from error
    if not header:
        raise ValueError(f"{file} is not a file from jaxpen.save: it has no jaxpen header.")
    if header.get("version") != VERSION:
        raise ValueError(
            f"{file} has format version {header.get('version')}, but this jaxpen reads only "
            f"version {VERSION}. Upgrade it: pip install --upgrade jaxpen"
        )
    return header.get("result", {}), arrays


def _read_header(archive: Any) -> dict[str, Any]:
    """Empty for someone else's archive."""
    header = json.loads(str(archive["header"])) if "header" in archive else None
    return header if isinstance(header, dict) and header.get("format") == "jaxpen" else {}


def _refuse(label: Any) -> None:
    raise TypeError(f"The label {label!r} cannot be saved. Use text, numbers or booleans.")
