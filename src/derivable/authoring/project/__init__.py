"""A folder of notebooks: reading, running, checking, generating and building them."""

from .runner import load

__all__ = ["load"]
