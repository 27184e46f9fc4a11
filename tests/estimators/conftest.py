import pytest

from tests.estimators import backends


@pytest.fixture(params=backends.ALL, ids=lambda backend: backend.__name__[3:])
def backend(request):
    return request.param
