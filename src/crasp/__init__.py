"""Shortest distinguishing words and training lengths for C-RASP programs and transformers."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
