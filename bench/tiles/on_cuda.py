"""Times kernels with tiles beside Triton's, on the same memory. Usage: on_cuda.py [WORD...]"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.insert(0, str(Path(__file__).parents[1]))
from measure import report, time_call
from tiles import kernels, triton_peer

import lanewise as lw

Subjects = dict[str, kernels.Ways]
Case = tuple[Subjects, Any, Any]  # The ways to fill an array, that array, and what it should hold.


def ours(*arrays: Any) -> list[lw.Tensor]:
    return [lw.from_dlpack(each) for each in arrays]


def random(dtype: Any, *shape: int) -> Any:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def matmul(dtype: Any, m: int, n: int, k: int) -> Case:
    a, b, out = random(dtype, m, k), random(dtype, k, n), random(dtype, m, n)
    tiles = [(128, 256, 64)] if m % 8 == 0 else [(128, 128, 64), (128, 256, 32)]
    subjects: Subjects = {
        "lanewise": kernels.matmul(*ours(a, b, out), tiles=tiles),
        "triton": triton_peer.matmul(a, b, out),
        "torch": [lambda: torch.matmul(a, b, out=out)],
    }
    return subjects, out, a @ b


def attention(causal: bool) -> Case:
    q, k, v, out = (random(torch.half, 64, 4096, 128) for _ in range(4))

    def by(backend: Any) -> Any:
        with sdpa_kernel(backend):
            heads = q[None], k[None], v[None]
            return functional.scaled_dot_product_attention(*heads, is_causal=causal)[0]

    subjects: Subjects = {
        "lanewise": kernels.attention(*ours(q, k, v, out), causal=causal),
        "triton": triton_peer.attention(q, k, v, out, causal),
        "FlashAttention 2": [lambda: by(SDPBackend.FLASH_ATTENTION)],
        "cuDNN": [lambda: by(SDPBackend.CUDNN_ATTENTION)],
    }
    return subjects, out, by(SDPBackend.FLASH_ATTENTION)


def by_rows(name: str, dtype: Any, rows: int, count: int) -> Case:
    x, out = random(dtype, rows, count), random(dtype, rows, count)
    others = [] if name == "softmax" else [random(dtype, count), random(dtype, count)]
    subjects: Subjects = {
        "lanewise": kernels.by_rows(name, *ours(x, *others, out)),
        "triton": triton_peer.by_rows(name, x, *others, out),
    }
    return subjects, out, functional.layer_norm(x, (count,), *others) if others else x.softmax(1)


def cases() -> Iterator[tuple[str, Callable[..., Case], tuple[Any, ...]]]:
    for name in ("float16", "bfloat16"):
        yield f"matmul {name}", matmul, (getattr(torch, name), 8192, 8192, 8192)
        yield f"odd matmul {name}", matmul, (getattr(torch, name), 4097, 4103, 4099)
    yield "attention", attention, (False,)
    yield "causal attention", attention, (True,)
    for name in ("layer norm", "softmax"):
        yield f"{name} float32", by_rows, (name, torch.float32, 32768, 4096)
        yield f"{name} float16", by_rows, (name, torch.float16, 32768, 4096)
        yield f"{name} odd", by_rows, (name, torch.float32, 131072, 1001)


def main() -> None:
    for workload, make, arguments in cases():
        if sys.argv[1:] and not any(word in workload for word in sys.argv[1:]):
            continue
        subjects, out, expected = make(*arguments)
        for way in subjects["lanewise"] + subjects["triton"]:
            out.fill_(torch.nan)
            way()
            error = (out - expected).float().norm() / expected.float().norm()
            if not error < 2 * torch.finfo(out.dtype).eps + 1e-6:
                sys.exit(f"{workload}: a result is off by {error:.1e}")
        # They take turns, because a GPU slows as it warms.
        for _ in range(3):
            for subject, ways in subjects.items():
                for way in ways:
                    report(workload, subject, time_call(way, lambda _: torch.cuda.synchronize()))


if __name__ == "__main__":
    with lw.Device("cuda").use():
        main()
