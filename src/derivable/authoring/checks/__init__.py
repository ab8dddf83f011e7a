"""Decide claims: search for a counterexample in high precision, then try to prove them."""

from .exports import check_export
from .verdicts import Verdict, verify

__all__ = ["Verdict", "check_export", "verify"]
