"""From a folder and its manifest to split, cached samples.

The names are listed in `__init__.pyi` and imported on first use, so that listing inputs needs no torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
