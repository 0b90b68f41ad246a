"""Says what is wrong with the number or the names of a call's arguments."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from inspect import Parameter, Signature
from types import WrapperDescriptorType
from typing import Any

from lanewise import _core
from lanewise._errors import wrong_type

# The classes that users do not call, and where their instances come from.
MADE_BY = {
    "Boundary": "call one of its functions, such as lw.Boundary.clamp()",
    "DType": "use one such as lw.float32",
    "Event": "call lw.Event.record, or a stream's record",
    "Graph": "call lw.Graph.record",
    "Kernel": "put @lw.kernel on a function",
    "Library": "call lw.Library.load",
    "Matrix": "call lw.sparse.from_triplets or lw.sparse.asarray",
    "Shader": "call lw.Shader.wgsl, spirv, glsl or cuda",
    "Stencil": "put @lw.stencil on a function",
    "Tensor": "call lw.asarray, or a function such as lw.zeros",
}

# For calls that NumPy or another library takes in another form.
_HABITS = {
    "lw.Kernel.launch": "pass the launch's size, and then the kernel's arguments by position.",
    "lw.Kernel.run": "pass the launch's size, and then the kernel's arguments by position. "
    "To choose a device, call it inside `with device.use():`.",
    "lw.Stencil.apply": "pass the stencil's arguments by position, and its target as out=grid.",
    "lw.where": "give it all three; for the positions that are not zero, write lw.nonzero(mask).",
    "lw.random.integers": "for a tensor, write lw.random.Generator(seed).integers(a, b, shape).",
    "lw.random.normal": "for a tensor, write lw.random.Generator(seed).normal(shape).",
    "lw.random.uniform": "for a tensor, write lw.random.Generator(seed).uniform(shape).",
    "lw.random.Generator.normal": "write mean + deviation * generator.normal(shape).",
    "lw.random.Generator.uniform": "write low + (high - low) * generator.uniform(shape).",
}
_OTHER_NAMES = {"a": "x", "axes": "axis", "axis": "axes", "dim": "axis", "size": "shape"}
_RENAME = " in its place."

_LISTED = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def _joined(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _counted(count: int) -> str:
    return f"{count or 'no'} positional argument{'' if count == 1 else 's'}"


def _for_unknown(name: str, known: list[str]) -> str:
    import difflib  # Importing the package would be slower.

    if _OTHER_NAMES.get(name) in known:
        return f"write {_OTHER_NAMES[name]}{_RENAME}"
    if name == "out":
        return "leave it out, and assign the result, as in out[...] = result."
    if nearest := difflib.get_close_matches(name, known, 1):
        return f"write {nearest[0]}{_RENAME}"
    return f"leave it out; by name it takes {_joined(known) if known else 'nothing'}."


def mismatch(form: Signature, count: int, names: Collection[str]) -> tuple[str, str] | None:
    """What a function with this signature says of such arguments, after its name; and the fix."""
    parameters = form.parameters.values()
    kinds = {each.kind for each in parameters}
    listed = [each for each in parameters if each.kind in _LISTED]
    known = [each.name for each in parameters if each.kind in _NAMED]
    taken = [each.name for each in listed[:count]]
    for name in names:
        if name in known and name in taken:
            return f'is given "{name}" both by position and by name', "give it once."
        if name in known or Parameter.VAR_KEYWORD in kinds:
            continue
        if any(each.name == name for each in listed):
            return f'takes "{name}" only by position', f'leave out "{name}=".'
        return f'has no parameter "{name}"', _for_unknown(name, known)
    if count > len(listed) and Parameter.VAR_POSITIONAL not in kinds:
        has_defaults = any(each.default is not each.empty for each in listed)
        options = [each.name for each in parameters if each.kind is Parameter.KEYWORD_ONLY]
        return (
            f"takes {'at most ' * has_defaults}{_counted(len(listed))}, but is given {count}",
            f"pass {_joined(options)} only by name." if options else "leave out the others.",
        )
    needed = [
        each.name
        for each in parameters
        if each.kind in _LISTED + _NAMED and each.default is each.empty
    ]
    given = {*taken, *(name for name in names if name in known)}
    if missing := [name for name in needed if name not in given]:
        return (
            f"needs {len(needed)} argument{'s' * (len(needed) != 1)}, "
            f"but is given {len(needed) - len(missing) or 'none'} of them",
            f"{'also ' * bool(given)}pass {_joined(missing)}.",
        )
    return None


def complaint(name: str, problem: str, forms: Iterable[Signature]) -> str:
    """With the signatures, whose types would only lengthen it."""
    plain = (
        Signature([each.replace(annotation=each.empty) for each in form.parameters.values()])
        for form in forms
    )
    return f"{name} {problem}. Its signature is {' or '.join(map(str, plain))}."


def _is_nanobinds(error: TypeError) -> bool:
    """Whether the extension refused a type, and with no user's function on the way."""
    step = error.__traceback__
    while step and str(step.tb_frame.f_globals.get("__package__")).startswith("lanewise"):
        step = step.tb_next
    return step is None and "incompatible function arguments" in str(error)


def _wrong_types(form: Signature, listed: Sequence[Any], named: dict[str, Any]) -> tuple[str, str]:
    """The extension's readers refuse most types themselves. None never reaches them."""
    for name, value in form.bind(*listed, **named).arguments.items():
        each = form.parameters[name]
        if value is None and each.default is not None and "None" not in str(each.annotation):
            fix = "pass a value" if each.default is each.empty else "pass a value, or leave it out"
            return f'is given None for "{name}"', f"{fix}."
    kinds = [type(value).__name__ for value in (*listed, *named.values())]
    return f"cannot take {_joined(kinds or ['this object'])}", "pass the types that help() shows."


def explain(callee: Any, error: TypeError, listed: Sequence[Any], named: dict[str, Any]) -> None:
    """Raises our own error if `error` is about the arguments of this very call."""
    from lanewise import _signatures  # Importing the package would be slower.

    module, path = callee.__module__, callee.__qualname__
    owner = path.removesuffix(".__init__").removesuffix(".__call__")
    if path.endswith(".__call__") and listed:
        owner = getattr(listed[0], "name", owner)  # Such as "float32".
    name = _signatures.name_of(module, owner)
    if path.endswith(".__init__") and (
        owner in MADE_BY or isinstance(callee.__wrapped__, WrapperDescriptorType)
    ):
        fix = MADE_BY.get(owner, "take the one that a function gives")
        raise wrong_type(f"{name} is not made by calling it.", f"{fix}.") from None
    forms = _signatures.forms_of(callee)
    if type(callee) is _core.Method and listed:
        listed = listed[1:]
        forms = [form.replace(parameters=list(form.parameters.values())[1:]) for form in forms]
    found = [mismatch(form, len(listed), named) for form in forms]
    if None not in found:
        problem, fix = found[-1] or ("", "")
        fix = fix if fix.endswith(_RENAME) else _HABITS.get(name, fix)
    elif _is_nanobinds(error):
        problem, fix = _wrong_types(forms[found.index(None)], listed, named)
    else:
        return
    raise wrong_type(complaint(name, problem, forms), fix) from None
