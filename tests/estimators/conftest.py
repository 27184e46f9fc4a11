import os

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Read when Triton is first imported.

from tests.estimators import backends


@pytest.fixture(params=backends.ALL, ids=lambda backend: backend.__name__[3:])
def backend(request):
    return request.param
