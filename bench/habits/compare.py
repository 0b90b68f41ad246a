"""Usage: compare.py DEVICE. Times the expressions in Lanewise, and in CuPy or NumPy."""

import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))
from habits.cases import EXPRESSIONS
from machine import BUILD
from measure import end_turn, report, time_call

sys.path.append(str(BUILD / "python"))
import lanewise as lw


def main() -> None:
    device = lw.Device(sys.argv[1])
    name, side = ("cupy", 8192) if sys.argv[1] == "cuda" else ("numpy", 2048)
    xp = import_module(name)
    random = xp.random.default_rng(1)

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape, dtype="float32")

    arrays = {each: normal(side, side, 2).view("complex64")[..., 0] for each in "zw"}
    arrays |= {"cube": normal(side // 32, 510, 257), "v": normal(side * 2048 + 3)}
    arrays["keys"] = (arrays["v"] * 1000).astype("int32")
    ours = {key: lw.asarray(x, device=device, copy=True) for key, x in arrays.items()}

    def compute(code: Any) -> Any:
        return lw.eval(eval(code, {"xp": lw, **ours}))

    def wait_for_peer(_: Any) -> None:
        if name == "cupy":
            xp.cuda.Device().synchronize()

    for text in EXPRESSIONS:
        code = compile(text, "case", "eval")
        peer = partial(eval, code, {"xp": xp, **arrays})
        expected, got = peer(), xp.from_dlpack(compute(code).copy())
        if not xp.allclose(got, expected, rtol=1e-3, atol=1e-4 * float(abs(expected * 1).mean())):
            raise SystemExit(f"wrong result in {text}")
        workload = f"{text} {sys.argv[1]}"
        report(workload, name, time_call(peer, wait_for_peer))
        taken = time_call(partial(compute, code), lambda _: device.synchronize())
        report(workload, "lanewise", taken)
    end_turn()


if __name__ == "__main__":
    main()
