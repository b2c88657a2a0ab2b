"""Named sets of plain arrays: a JSON table of contents and their bytes, in one zstd frame."""

import io
import shutil
import tempfile
import time
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from metasift.errors import StoreError
from metasift.metanet.tape import State
from metasift.storage.store import Store

Contents = list[tuple[str, Any, list[int]]]  # name, dtype, shape


class Snapshot(NamedTuple):
    seq: int
    arrays: State


class DamagedSnapshotError(StoreError):
    """A snapshot fails its checksum. The journal is enough to build the model again."""


def save(store: Store, name: str, seq: int, arrays: Mapping[str, NDArray[Any]]) -> None:
    """By way of a file, so that the packed arrays are never in memory beside the model."""
    try:
        with tempfile.TemporaryFile(dir=store.folder) as packed:
            _pack_into(packed, arrays)
            _save_file(store, name, seq, packed)
    except OSError as error:
        raise StoreError(
            f"cannot write a snapshot: the disk is full or failing ({error})"
        ) from None


def save_packed(store: Store, name: str, seq: int, packed: bytes) -> None:
    _save_file(store, name, seq, io.BytesIO(packed))


def _save_file(store: Store, name: str, seq: int, packed: IO[bytes]) -> None:
    """Written and read as a stream, because SQLite would make two copies of a bound value."""
    size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    with store.transaction(), store.errors():
        insert = "REPLACE INTO snapshots VALUES (?, ?, ?, zeroblob(?))"
        row = store.execute(insert, (name, seq, time.time(), size)).lastrowid or 0
        with store.connection.blobopen("snapshots", "arrays", row) as blob:
            shutil.copyfileobj(packed, blob)


def load(store: Store, name: str) -> Snapshot | None:
    with store.transaction():
        row = store.execute("SELECT seq, rowid FROM snapshots WHERE name = ?", (name,)).fetchone()
        if row is None:
            return None
        try:
            with store.connection.blobopen("snapshots", "arrays", row[1], readonly=True) as blob:
                return Snapshot(row[0], unpack(blob))
        except (zstandard.ZstdError, ValueError, TypeError, MemoryError) as error:
            raise DamagedSnapshotError(f"the snapshot '{name}' is damaged: {error}") from error


def position(store: Store, name: str) -> int | None:
    row = store.execute("SELECT seq FROM snapshots WHERE name = ?", (name,)).fetchone()
    return None if row is None else int(row[0])


def drop(store: Store, *names: str) -> None:
    for name in names:
        store.execute("DELETE FROM snapshots WHERE name = ?", (name,))


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    packed = io.BytesIO()
    _pack_into(packed, arrays)
    return packed.getvalue()


def _pack_into(packed: IO[bytes], arrays: Mapping[str, NDArray[Any]]) -> None:
    contents = [
        (name, np.lib.format.dtype_to_descr(array.dtype), array.shape)
        for name, array in arrays.items()
    ]
    header = msgspec.json.encode(contents)
    compressor = zstandard.ZstdCompressor(level=-1, write_checksum=True)
    with compressor.stream_writer(packed, closefd=False) as stream:
        stream.write(len(header).to_bytes(4, "little") + header)
        for array in arrays.values():
            stream.write(_bytes_of(np.ascontiguousarray(array)))


def unpack(packed: Any) -> State:
    """`packed` is bytes, or anything to `read` them from."""
    arrays: State = {}
    with zstandard.ZstdDecompressor().stream_reader(packed, closefd=False) as stream:
        header = stream.read(int.from_bytes(stream.read(4), "little"))
        for name, descr, shape in msgspec.json.decode(header, type=Contents):
            fields: Any = descr if isinstance(descr, str) else [tuple(field) for field in descr]
            array = arrays[name] = np.empty(shape, np.lib.format.descr_to_dtype(fields))
            if array.nbytes and stream.readinto(_bytes_of(array)) != array.nbytes:
                raise ValueError("it is cut short")
        if stream.read(1):  # the checksum is verified at the end of the frame
            raise ValueError("it is too long")
    return arrays


def _bytes_of(array: NDArray[Any]) -> Any:
    return array.reshape(-1).view(np.uint8).data
