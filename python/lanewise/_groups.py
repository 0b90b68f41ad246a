"""Reductions and scans across a kernel's group."""

from typing import Any

from lanewise._compiler.builtins import in_kernels
from lanewise._compiler.position import here
from lanewise._compiler.scalars import Var, as_operand_of, componentwise
from lanewise._core import GroupPart, Op, Recorder


def _combine(combine: Op, part: GroupPart, value: Any) -> Any:
    def one(scalar: Any) -> Var:
        number = as_operand_of(combine, scalar)
        return Var(Recorder.group_combine(combine, part, number.value, here()))

    return componentwise(one, value)


@in_kernels
def group_sum(value: Any) -> Any:
    """The sum over the group. Like a barrier, all its lanes must reach it."""
    return _combine(Op.add, GroupPart.total, value)


@in_kernels
def group_prod(value: Any) -> Any:
    """The product over the group."""
    return _combine(Op.mul, GroupPart.total, value)


@in_kernels
def group_min(value: Any) -> Any:
    """The least value in the group."""
    return _combine(Op.min, GroupPart.total, value)


@in_kernels
def group_max(value: Any) -> Any:
    """The greatest value in the group."""
    return _combine(Op.max, GroupPart.total, value)


@in_kernels
def group_inclusive_sum(value: Any) -> Any:
    """The sum over this lane and those before it in the group."""
    return _combine(Op.add, GroupPart.inclusive, value)


@in_kernels
def group_inclusive_prod(value: Any) -> Any:
    """The product over this lane and those before it in the group."""
    return _combine(Op.mul, GroupPart.inclusive, value)


@in_kernels
def group_inclusive_min(value: Any) -> Any:
    """The least value in this lane and those before it in the group."""
    return _combine(Op.min, GroupPart.inclusive, value)


@in_kernels
def group_inclusive_max(value: Any) -> Any:
    """The greatest value in this lane and those before it in the group."""
    return _combine(Op.max, GroupPart.inclusive, value)


@in_kernels
def group_exclusive_sum(value: Any) -> Any:
    """The sum over the lanes before this one in the group."""
    return _combine(Op.add, GroupPart.exclusive, value)
