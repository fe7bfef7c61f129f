"""Read a distributed checkpoint without running code from it. torch unpickles its index freely."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch.distributed.checkpoint import filesystem, metadata

from gym_core import RunError

_ALLOWED = {
    *((metadata.__name__, name) for name in vars(metadata) if name.endswith(("Metadata", "Meta"))),
    *(
        (metadata.__name__, name)
        for name in ("MetadataIndex", "TensorProperties", "_MEM_FORMAT_ENCODING")
    ),
    *(("torch", name) for name, value in vars(torch).items() if isinstance(value, torch.dtype)),
    (filesystem.__name__, "_StorageInfo"),
    ("torch", "Size"),
    ("torch.serialization", "_get_layout"),
    ("pathlib", "PosixPath"),
    ("pathlib._local", "PosixPath"),
} - {(metadata.__name__, "BytesStorageMetadata")}  # such an entry would be unpickled in turn


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise RunError(f"the checkpoint's .metadata names {module}.{name}, so it is not ours")
        return super().find_class(module, name)


class SafeReader(filesystem.FileSystemReader):
    def read_metadata(self, *_: Any, **__: Any) -> Any:
        with Path(self.path, ".metadata").open("rb") as file:
            return _Unpickler(file).load()
