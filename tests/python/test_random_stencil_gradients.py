"""Random stencils in float64: reverse mode against forward mode, and both against differences."""

import os
from collections import Counter

import numpy as np
from random_stencils import Problem, loss_of

import lanewise as lw

CASES = int(os.environ.get("LANEWISE_GRID_GRADIENTS", "0"))
FIRST_SEED = int(os.environ.get("LANEWISE_FUZZ_SEED", "0"))


def check_once(problem):
    function, arguments = problem.function()
    plain = [cells.numpy() for cells in function(*arguments)]
    for followed in lw.vjp(function, *arguments)[0], lw.jvp(function, arguments, arguments)[0]:
        assert all(np.array_equal(a, b.numpy()) for a, b in zip(plain, followed, strict=True))
    lw.check_gradient(function, *arguments)


def check_twice(problem):
    function, arguments = problem.function()
    lw.check_gradient(lw.grad(loss_of(function), range(len(arguments))), *arguments)


def check_all(seeds, folder, twice_every, **sizes):
    outcomes = Counter()
    for seed in seeds:
        problem = Problem(seed, folder, **sizes)
        for check in [check_once, check_twice][: 2 if seed % twice_every == 4 else 1]:
            try:
                check(problem)
                outcomes[check.__name__, "agreed"] += 1
            except lw.NotDifferentiable:
                outcomes[check.__name__, "refused"] += 1
            except Exception as error:
                raise AssertionError(str(problem)) from error
    print(outcomes)
    refused = outcomes["check_once", "refused"] + outcomes["check_twice", "refused"]
    assert refused < 0.02 * outcomes.total()


def test_random_stencils_agree_or_are_refused(reference, tmp_path):
    check_all(range(FIRST_SEED, FIRST_SEED + (CASES or 60)), tmp_path, 10, most=5)


def test_so_do_those_whose_steps_fuse(tmp_path):
    with lw.Device("cpu").use():
        seeds = range(FIRST_SEED, FIRST_SEED + (CASES // 20 or 2))
        check_all(seeds, tmp_path, 20, least=12, most=28)
