import pytest
import sklearn.linear_model  # noqa: F401  Loads the thread pools that are limited below.
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, BLAS and OpenMP threads spend far longer waiting than tiny fits take."""
    with threadpool_limits(1):
        yield
