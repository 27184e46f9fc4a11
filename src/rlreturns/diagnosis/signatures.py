"""Reading the signature of someone's function, whose annotations may name what only a type checker imports."""

import inspect
from annotationlib import Format, get_annotations
from collections.abc import Callable
from typing import Any


def signature(function: Callable) -> inspect.Signature:
    """Return the signature, with the annotations as text if they cannot be evaluated."""
    try:
        return inspect.signature(function)
    except NameError, AttributeError:
        return inspect.signature(function, annotation_format=Format.STRING)


def annotations(function: Callable) -> dict[str, Any]:
    """Return the annotations, as text if they cannot be evaluated."""
    try:
        return get_annotations(function)
    except NameError, AttributeError:
        return get_annotations(function, format=Format.STRING)
    except TypeError:  # Not every callable can have any.
        return {}
