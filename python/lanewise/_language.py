"""The functions that exist only in kernels, for lanes, atomics and subgroups."""

from __future__ import annotations

import functools
from typing import Any

from lanewise import _core
from lanewise._compiler import scalars
from lanewise._compiler.builtins import in_kernels, select
from lanewise._compiler.position import here
from lanewise._compiler.records import Grid
from lanewise._compiler.scalars import Record, Var, as_var, componentwise, negation, term, truth
from lanewise._core import Atomic, DType, Op, Recorder
from lanewise._errors import refusal
from lanewise._types import MAX_RANK


def _query(op: Op, rank: int, dtype: DType = _core.int32) -> Any:
    where = here()
    if type(rank) is not int or not 1 <= rank <= MAX_RANK:
        raise refusal(f"{op.name} is given no rank from 1 to {MAX_RANK}.", "write lw.index(2).")
    axes = tuple(Var(Recorder.launch_query(op, dtype, axis, rank, where)) for axis in range(rank))
    return axes[0] if rank == 1 else axes


@in_kernels
def index(rank: int = 1) -> Any:
    """This lane's position in the launch: an int32, or for a higher rank a tuple of them."""
    return _query(Op.index, rank)


@in_kernels
def index64(rank: int = 1) -> Any:
    """`index` for axes of more than 2^31 lanes."""
    return _query(Op.index, rank, _core.int64)


@in_kernels
def lane_count(rank: int = 1) -> Any:
    """The size of the launch."""
    return _query(Op.lane_count, rank)


@in_kernels
def lane_count64(rank: int = 1) -> Any:
    """`lane_count` as int64."""
    return _query(Op.lane_count, rank, _core.int64)


@in_kernels
def local_index(rank: int = 1) -> Any:
    """This lane's position in its group."""
    return _query(Op.local_index, rank)


@in_kernels
def group_size(rank: int = 1) -> Any:
    """The lanes of a group."""
    return _query(Op.group_size, rank)


@in_kernels
def group_index(rank: int = 1) -> Any:
    """This group's position in the launch."""
    return _query(Op.group_index, rank)


@in_kernels
def group_count(rank: int = 1) -> Any:
    """The number of groups."""
    return _query(Op.group_count, rank)


@in_kernels
def barrier() -> None:
    """Waits for every lane of the group, and shows it their writes. All must reach it together."""
    Recorder.statement(Op.barrier, here())


@in_kernels
def check(condition: Any, message: str) -> None:
    """If the condition is false the lane carries on, and the launch has a `KernelFault`."""
    scalars.check(condition, message)


def _atomic(kind: Atomic, element: Any, value: Any = 0, expected: Any = 0) -> Any:
    if isinstance(element, Grid) and kind in (Atomic.add, Atomic.min, Atomic.max):
        return componentwise(functools.partial(_atomic, kind), element, value, expected)
    if isinstance(element, scalars.Complex) and kind is Atomic.add:
        pairs = zip(element.parts, scalars.as_complex(value).parts, strict=True)
        return scalars.Complex(_atomic(kind, *pair) for pair in pairs)
    if isinstance(element, Record):
        raise refusal(
            "this atomic takes one number in an array.",
            scalars.fix_for(element, "atomic", "name a member, as in points[i].x."),
        )
    if not isinstance(element, Var) or not element.value.is_element:
        raise refusal(
            "an atomic needs an element of a writable array, not a copy.",
            "write the access in place, as in lw.atomic_add(x[i], 1).",
        )
    return Var(Recorder.atomic(kind, element.value, term(value), term(expected)))


@in_kernels
def atomic_add(element: Any, value: Any) -> Any:
    """Adds to an array's element, as in `atomic_add(x[i], 1)`, and gives the old value."""
    return _atomic(Atomic.add, element, value)


@in_kernels
def atomic_sub(element: Any, value: Any) -> Any:
    """Subtracts from an array's element, and gives the old value."""

    def subtract(part: Any, amount: Any) -> Any:
        negative = scalars.function("negative", as_var(amount, scalars.dtype_of(part)))
        return _atomic(Atomic.add, part, negative)

    return componentwise(subtract, element, value)


@in_kernels
def atomic_min(element: Any, value: Any) -> Any:
    """Keeps the lesser in an array's element, and gives the old value."""
    return _atomic(Atomic.min, element, value)


@in_kernels
def atomic_max(element: Any, value: Any) -> Any:
    """Keeps the greater in an array's element, and gives the old value."""
    return _atomic(Atomic.max, element, value)


@in_kernels
def atomic_and(element: Any, value: Any) -> Any:
    """Applies `&` to an array's element, and gives the old value."""
    return _atomic(Atomic.bit_and, element, value)


@in_kernels
def atomic_or(element: Any, value: Any) -> Any:
    """Applies `|` to an array's element, and gives the old value."""
    return _atomic(Atomic.bit_or, element, value)


@in_kernels
def atomic_xor(element: Any, value: Any) -> Any:
    """Applies `^` to an array's element, and gives the old value."""
    return _atomic(Atomic.bit_xor, element, value)


@in_kernels
def atomic_load(element: Any) -> Any:
    """Reads an array's element that other lanes change with atomics."""
    return _atomic(Atomic.load, element)


@in_kernels
def atomic_exchange(element: Any, value: Any) -> Any:
    """Replaces an array's element, and gives the old value."""
    return _atomic(Atomic.exchange, element, value)


@in_kernels
def atomic_compare_exchange(element: Any, expected: Any, desired: Any) -> Any:
    """Stores `desired` if the element has the bits of `expected`, and gives the old value."""
    return _atomic(Atomic.compare_exchange, element, desired, expected)


@in_kernels
def subgroup_size() -> Any:
    """The lanes of a full subgroup: a power of two, at most 64."""
    return Var(Recorder.subgroup_query(Op.subgroup_size))


@in_kernels
def subgroup_lane() -> Any:
    """This lane's position in its subgroup."""
    return Var(Recorder.subgroup_query(Op.subgroup_lane))


@in_kernels
def subgroup_index() -> Any:
    """This subgroup's position in its group. With several axes, ask for it after `index`."""
    return Var(Recorder.subgroup_index(here()))


def _combine(op: Op, combine: Op, value: Any) -> Any:
    def one(scalar: Any) -> Var:
        number = scalars.as_operand_of(combine, scalar)
        return Var(Recorder.subgroup_combine(op, combine, number.value, here()))

    return componentwise(one, value)


@in_kernels
def subgroup_sum(value: Any) -> Any:
    """The sum over the subgroup, all of whose lanes must reach it."""
    return _combine(Op.subgroup_reduce, Op.add, value)


@in_kernels
def subgroup_prod(value: Any) -> Any:
    """The product over the subgroup."""
    return _combine(Op.subgroup_reduce, Op.mul, value)


@in_kernels
def subgroup_min(value: Any) -> Any:
    """The least value in the subgroup."""
    return _combine(Op.subgroup_reduce, Op.min, value)


@in_kernels
def subgroup_max(value: Any) -> Any:
    """The greatest value in the subgroup."""
    return _combine(Op.subgroup_reduce, Op.max, value)


@in_kernels
def subgroup_inclusive_sum(value: Any) -> Any:
    """The sum over this lane and those before it."""
    return _combine(Op.subgroup_scan, Op.add, value)


@in_kernels
def subgroup_inclusive_prod(value: Any) -> Any:
    """The product over this lane and those before it."""
    return _combine(Op.subgroup_scan, Op.mul, value)


@in_kernels
def subgroup_inclusive_min(value: Any) -> Any:
    """The least value in this lane and those before it."""
    return _combine(Op.subgroup_scan, Op.min, value)


@in_kernels
def subgroup_inclusive_max(value: Any) -> Any:
    """The greatest value in this lane and those before it."""
    return _combine(Op.subgroup_scan, Op.max, value)


@in_kernels
def subgroup_exclusive_sum(value: Any) -> Any:
    """The sum over the lanes before this one."""
    before = subgroup_shuffle(subgroup_inclusive_sum(value), subgroup_lane() - 1)
    return componentwise(lambda each: select(subgroup_lane() == 0, 0, each), before)


@in_kernels
def subgroup_shuffle(value: Any, lane: Any) -> Any:
    """The value in another lane of the subgroup, or this lane's own if there is no such lane."""
    return componentwise(
        lambda each: Var(Recorder.subgroup_shuffle(as_var(each).value, term(lane), here())), value
    )


@in_kernels
def subgroup_ballot(condition: Any) -> Any:
    """A uint64 whose bit `k` tells whether the condition holds in lane `k`."""
    return Var(Recorder.subgroup_ballot(as_var(truth(condition)).value, here()))


@in_kernels
def subgroup_any(condition: Any) -> Any:
    """Whether the condition holds in any lane of the subgroup."""
    flag = as_var(truth(condition)).value
    return Var(Recorder.subgroup_combine(Op.subgroup_reduce, Op.bit_or, flag, here()))


@in_kernels
def subgroup_all(condition: Any) -> Any:
    """Whether the condition holds in every lane of the subgroup."""
    return negation(subgroup_any(negation(condition)))
