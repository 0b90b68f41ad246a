"""`lanewise._core` for the generator of its stub, which knows only nanobind's own functions."""

import sys

from lanewise import _core, _public

for cls, (_, _, names) in _public.classes.items():
    for name in names:
        if isinstance(member := getattr(cls, name, None), _core.Function | _core.Method):
            setattr(cls, name, member.__wrapped__)

sys.modules[__name__] = _core
