"""Compile generated loops with Numba. Nothing here is imported until a large input needs it."""
