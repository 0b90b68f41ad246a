"""Lets `inspect.signature` read the extension's functions, as libraries that wrap them do."""

from __future__ import annotations

import inspect
import re
from typing import Any

from lanewise import _core


def _signature(function: Any) -> inspect.Signature:
    """From nanobind's text, in which a default is a backslash and its position in a list."""
    (text, _, defaults), *others = function.__nb_signature__
    if others:
        return inspect.signature(lambda *args, **kwargs: None)  # It has several forms.
    parameters = re.sub(r"\\=?(\d+)", r"defaults[\1]", text.rpartition(" -> ")[0] or text)
    scope = {"defaults": defaults}
    exec(f"from __future__ import annotations\ndef f({parameters.partition('(')[2]}: pass", scope)
    return inspect.signature(scope["f"])


def _method_signature(method: Any) -> inspect.Signature:
    whole = _signature(method.__func__)
    return whole.replace(parameters=list(whole.parameters.values())[1:])


_core.give_signatures(_core.sum, property(_signature))
_core.give_signatures(_core.Tensor.numpy, property(_signature))
_core.give_signatures(_core.Tensor.numpy.__get__(object()), property(_method_signature))
