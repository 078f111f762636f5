"""Sinan: a memory router for teams of agents.

The client is imported on first use, since `sinan hook` runs this file before every turn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["AsyncSinan", "Sinan", "SinanError"]

_MODULES = {"AsyncSinan": "client.calls", "Sinan": "client.blocking", "SinanError": "errors"}

if TYPE_CHECKING:
    from sinan.client.blocking import Sinan
    from sinan.client.calls import AsyncSinan
    from sinan.errors import SinanError
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'sinan' has no attribute {name!r}")
        return getattr(import_module(f"sinan.{_MODULES[name]}"), name)
