"""Every generated loop, in Python and compiled, and every kind of block, against the array code."""

import importlib
import os
import pkgutil
from types import FunctionType

import numpy as np
import pytest
from speed.arguments import assert_agree, plain, valid_arguments

from derivable import generated
from derivable._numerics import batch, point
from derivable._numerics.arguments import signature_of
from derivable._numerics.dispatch import code_path, evaluate

CHAPTERS = [
    importlib.import_module(f"{generated.__name__}.{module.name.removesuffix('_loops')}")
    for module in pkgutil.iter_modules(generated.__path__)
    if module.name.endswith("_loops")
]
FUNCTIONS = [
    pytest.param(function, id=f"{chapter.__name__.rpartition('.')[2]}.{name}")
    for chapter in CHAPTERS
    for name in chapter.SIGNATURES
    if point.loop_of(function := getattr(chapter, name))
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_loop_in_python_matches_the_array_code(function):
    rng, ran = np.random.default_rng(0), 0
    for size in (2, 3, 5) * 6:
        arguments = valid_arguments(function, rng, size, batch=())
        if (found := point.run_point(function, arguments, ())) is not None:
            assert_agree(found, plain(function, arguments))
            ran += 1
    assert ran >= 6


def covering(functions):
    """A few loops that between them use every word and function. Each takes a second to compile."""
    words = {param.id: set(point.loop_of(*param.values).__code__.co_names) for param in functions}
    missing = {word for used in words.values() for word in used if not word.isupper()}
    while missing:
        best = max(functions, key=lambda param: len(words[param.id] & missing))
        missing -= words[best.id]
        yield best


COMPILED = FUNCTIONS if os.environ.get("DERIVABLE_TEST_EVERY_LOOP") else list(covering(FUNCTIONS))


@pytest.mark.parametrize("function", COMPILED)
def test_a_compiled_loop_matches_the_array_code(function, monkeypatch):
    monkeypatch.delattr(batch.Batch, "run_arrays")  # The loop may not give up.
    for size in (2, 3, 7):
        arguments = valid_arguments(function, np.random.default_rng(size), size, batch=(75,))
        with code_path("compiled"):
            assert_agree(evaluate(function, *arguments), plain(function, arguments))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-3)])
def test_a_loop_on_columns_matches_the_array_code(function, dtype, tolerance, monkeypatch):
    monkeypatch.delattr(batch.Batch, "run_arrays")
    names = [parameter.name for parameter in signature_of(function).parameters]
    for size, shared in [(2, ()), (3, ()), (3, names[1:]), (7, names[2::2])]:
        rng = np.random.default_rng(size)
        arguments = valid_arguments(function, rng, size, (75,), shared, dtype)
        with code_path("columns"):
            assert_agree(evaluate(function, *arguments), plain(function, arguments), tolerance)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_call_on_no_rows_writes_nothing(function):
    """That call measures the workspace, so the compiled scratch arrays do not exist yet."""
    loop = point.loop_of(function)
    words = {"tiles": lambda rows: (), "is_empty": lambda rows: True, "scratch": lambda *_: None}
    arguments = [3 if kind is int else None for kind in loop.__annotations__.values()][:-1]
    assert FunctionType(loop.__code__, loop.__globals__ | words)(*arguments)
