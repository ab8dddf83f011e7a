import pytest

from derivable._numerics.dispatch import code_path


@pytest.fixture(params=["automatic", "arrays", "compiled"])
def every_path(request):
    """Run a test three times: as users would, on the array code alone, and on compiled loops."""
    with code_path(request.param):
        yield request.param
