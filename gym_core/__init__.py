"""A gym that keeps RL training of language models at the edge of what the model can do.

`__init__.pyi` lists the public names. Each is imported on first use, since listing plugins or
starting a worker needs few of them.
"""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
