"""What it takes to make a native call a second time. See python/extension/function.cpp."""

import itertools
import sys
from typing import Any

_TOO_MANY_AXES = 65


def with_tuples(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls it with a tuple for each iterator, since a second try would find that empty."""

    def lasting(x: Any) -> Any:
        return tuple(itertools.islice(x, _TOO_MANY_AXES)) if hasattr(type(x), "__next__") else x

    return function(*map(lasting, args), **{name: lasting(x) for name, x in kwargs.items()})


def make_room(error: MemoryError) -> bool:
    """Whether it was the GPU's driver that had no memory for scratch. If so, this gives the driver
    what the frameworks have kept from their freed arrays.
    """
    if "cuda: " not in str(error):
        return False
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()
    return True
