"""A gym that keeps RL training of language models at the edge of what the model can do.

`__init__.pyi` lists the public names. Each is imported on first use, since listing plugins or
starting a worker needs few of them.
"""

from lazy_loader import attach_stub

_import_public, __dir__, __all__ = attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("gym-core")
    return _import_public(name)
