"""A wrong number or name of arguments gets our own error, from every public function."""

import copy
import functools
import inspect
import pickle
import pydoc
import weakref

import pytest
from test_public_names import modules_in

import lanewise as lw


def callables_of(cls, title):
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        if not name.startswith("_") and callable(getattr(cls, name)):
            is_static = isinstance(member, staticmethod)
            yield f"{title}.{name}", getattr(cls, name), () if is_static else (object(),)


def public_callables():
    """Each with its name, and a stand-in for `self`, which no refused call reaches."""
    for module in modules_in(lw):
        for name in module.__all__:
            value, title = getattr(module, name), f"{module.__name__}.{name}"
            # Exceptions and enumerations are called as Python's own are.
            if value is lw.Bounds or (isinstance(value, type) and issubclass(value, Exception)):
                continue
            if callable(value):
                yield title, value, ()
            if isinstance(value, type):
                yield from callables_of(value, title)
    rotation = lw.Quat[lw.float32].identity()
    with lw.Device("reference").use():
        results = (lw.zeros(1).read_async(), lw.__array_namespace_info__())
    for result in results:
        yield from callables_of(type(result), type(result).__name__)
    for name in ("rotate", "slerp", "to_matrix", "normalize"):
        yield name, getattr(rotation, name), ()
    yield "from_matrix", lw.Quat[lw.float32].from_matrix, ()


def wrong_calls(function, own):
    """Arguments that `inspect` refuses for this signature."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        yield own, {"no_such_name": 1}
        return
    parameters = list(signature.parameters.values())[len(own) :]
    calls = [((1,) * count, {}) for count in (0, 1, 2, 3, 12)]
    calls += [((1,) * count, {"no_such_name": 1}) for count in (0, 1, 2)]
    calls += [((1,) * count, {each.name: 1}) for each in parameters[:1] for count in (0, 1)]
    for listed, named in calls:
        try:
            signature.bind(*own, *listed, **named)
        except TypeError:
            yield (*own, *listed), named


def test_every_public_callable_refuses_in_our_words():
    tried, foreign = 0, []
    for title, function, own in public_callables():
        for listed, named in wrong_calls(function, own):
            tried += 1
            with pytest.raises(TypeError) as caught:
                function(*listed, **named)
            if not isinstance(caught.value, lw.Error) or "\nFix: " not in str(caught.value):
                foreign.append((title, listed, named, str(caught.value)))
    assert foreign == []
    assert tried > 3000


def test_the_extension_takes_each_name_that_a_signature_shows(reference):
    """A signature that is written by hand could promise a name that the binding lacks."""
    for title, function, own in public_callables():
        target = getattr(function, "__wrapped__", None)
        if own or not hasattr(target, "__nb_signature__"):
            continue
        listed, named = [], {}
        for each in inspect.signature(function).parameters.values():
            if each.kind is each.POSITIONAL_ONLY:
                listed.append(object())
            elif each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                named[each.name] = object()
        if named:
            with pytest.raises((TypeError, ValueError)) as caught:
                function(*listed, **named)
            assert "cannot take" not in str(caught.value), title


@pytest.mark.parametrize(
    ("call", "problem", "fix"),
    [
        ("lw.sum(x, keepdim=True)", 'lw.sum has no parameter "keepdim"', "write keepdims"),
        ("x.sum(dim=0)", 'lw.Tensor.sum has no parameter "dim"', "write axis"),
        ("lw.linalg.qr(x, mod=1)", 'lw.linalg.qr has no parameter "mod"', "write mode"),
        ("lw.Grid(3, hallo=1)", 'lw.Grid has no parameter "hallo"', "write halo"),
        ("lw.add(x, x, out=x)", 'no parameter "out"', "out[...] = result"),
        ("lw.sum(x, 0, None)", "at most 2 positional arguments, but is given 3", "only by name"),
        ("x.numpy(1)", "takes no positional arguments, but is given 1", "leave out"),
        ("lw.where(x)", "needs 3 arguments, but is given 1", "lw.nonzero"),
        ("lw.PointGrid(x)", "needs 2 arguments, but is given 1", "pass radius"),
        ("lw.sin(x=x)", 'takes "x" only by position', 'leave out "x="'),
        ("lw.sum(x, 0, axis=0)", '"axis" both by position and by name', "once"),
        ("lw.sin(None)", 'is given None for "x"', "pass a value"),
        ("lw.Tensor([1])", "lw.Tensor is not made by calling it", "lw.asarray"),
        ("type(x.device.info)()", "lw.DeviceInfo is not made by calling it", "a function gives"),
        ("lw.sum.__call__(x, dim=0)", 'no parameter "dim"', "write axis"),
        ("lw.Vec(1, 2)", "without its brackets", "lw.Vec[lw.float32, 3]"),
        ("lw.float32()", "lw.float32 needs 1 argument", "pass value"),
        ("lw.Vec[float, 2](x=1)", 'lw.Vec[float32, 2] has no parameter "x"', "leave it out"),
        ("lw.Quat[float](1, 2, 3)", "takes 4 numbers, but is given 3", "x, y, z and w"),
        ("q @ q", "no such operator", "a * b"),
        ("2 / q", "no such operator", "lw.inverse(q)"),
        ("lw.random.normal(0, 1, size=3)", '"size"', "Generator(seed).normal(shape)"),
        ("lw.random.Generator(1).normal(0, 1, 3)", "is given 3", "mean + deviation *"),
    ],
)
def test_the_error_names_the_mistake(reference, call, problem, fix):
    with pytest.raises(TypeError) as caught:
        eval(call, {"lw": lw, "x": lw.zeros(3), "q": lw.Quat[float].identity()})
    said, advised = str(caught.value).split("\nFix: ")
    assert problem in said
    assert fix in advised


def test_the_error_shows_the_signature():
    with pytest.raises(TypeError) as caught:
        lw.sum()
    assert "signature is (x, axis=None, *, dtype=None, keepdims=False).\n" in str(caught.value)


def test_a_draw_on_the_host_points_to_the_generator():
    with pytest.raises(lw.Error, match=r"Fix: .*Generator\(seed\)\.normal\(shape\)"):
        lw.random.normal(0, 1, 3)


def test_a_users_own_type_error_passes_unchanged(reference):
    mine = TypeError("mine")

    def fails(x):
        raise mine

    with pytest.raises(TypeError) as caught:
        lw.vjp(fails, lw.zeros(1))
    assert caught.value is mine
    assert caught.traceback[-1].name == "fails"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("lw.index(rnak=1)", "Fix: write rank"),
        ("lw.clamp(1, 2)", "Fix: also pass high"),
        ("lw.Local[float](3, uninitialised=True)", "Fix: write uninitialized"),
        ("lw.Quat[float].identity().rotate()", "Fix: pass vector"),
        ("(lambda a, b: a)(1)", "Fix: also pass b"),
    ],
)
def test_kernels_get_the_same_advice(line, message):
    with pytest.raises(lw.CompileError, match=message):
        lw.kernel(f"def f():\n    x = {line}")


def test_public_functions_behave_as_functions(reference):
    for function in (lw.sum, lw.asarray, lw.linalg.inv, lw.Tensor.sum, lw.Boundary.clamp):
        assert pickle.loads(pickle.dumps(function)) is function
        assert copy.deepcopy(function) is function
        assert weakref.ref(function)() is function
        assert functools.wraps(function)(lambda: None).__doc__ == function.__doc__
    assert lw.linalg.matmul is lw.matmul

    class Holder:
        activation = lw.tanh

    assert Holder().activation(lw.zeros(())).item() == 0


def test_help_is_readable():
    text = pydoc.render_doc(lw.sum, renderer=pydoc.plaintext)
    assert "x: Tensor" in text and "axis: int | Sequence[int] | None = None" in text
    for title, function, _ in public_callables():
        if inspect.isroutine(function):
            shown = f"{inspect.signature(function)} {function.__doc__}"
            assert not any(noise in shown for noise in ("_core", "None | None", "arg0")), title
