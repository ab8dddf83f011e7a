"""From exported formulas to code: `lowering` analyses, and the printers only format."""

from .module import print_module
from .program import CodegenError

__all__ = ["CodegenError", "print_module"]
