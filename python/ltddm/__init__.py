"""Learn when events happen."""

import lazy_loader

__version__ = "0.3.0"

# The names are in __init__.pyi. They load on first use, so that `ltddm --help` needs no pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
