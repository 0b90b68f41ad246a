"""What is timed inside a reproducible scope and outside it."""

# `x(...)` and `d(...)` are random float32 and float64. N is 2^26 on a GPU, and S its root.
REDUCTIONS = [
    "sum(x(N))",
    "sum(x(N - 3))",
    "sum(x(N // 256))",
    "sum(d(N // 2))",
    "sum((x(N) - x(N)) ** 2)",
    "var(x(N))",
    "sum(x(S, S), axis=1)",
    "sum(x(S, S), axis=0)",
    "sum(x(S - 1, S + 1), axis=1)",
    "sum(x(S - 1, S + 1), axis=0)",
    "sum(x(S, S).T, axis=1)",
    "sum(x(S, S).T, axis=0)",
    "sum(x(S, S).T)",
    "sum(x(S, S)[1:-1, 1:-1])",
    "sum(x(N // 3, 3), axis=1)",
    "sum(x(N // 3, 3), axis=0)",
    "sum(x(N // 50, 50), axis=1)",
    "sum(x(300, N // 300), axis=0)",
    "var(x(S, S), axis=0)",
    "mean(x(64, 96, S // 64, S // 96), axis=(0, 2, 3))",
    "linalg.vector_norm(x(N // 768, 768), axis=1)",
    "softmax(x(S, S), axis=1)",
    "softmax(x(N // 100, 100), axis=1)",
    "softmax(x(512, N // 512), axis=0)",
    "sum(exp(-((x(2 * S, 1) - x(1, 2 * S)) ** 2)), axis=1)",
    "min(sum((x(8 * S, 1, 64) - x(1, 256, 64)) ** 2, axis=2), axis=1)",
    "cumulative_sum(x(N))",
    "cumulative_sum(x(S, S), axis=0)",
]
PRODUCTS = [
    "x(S // 2, S // 2) @ x(S // 2, S // 2)",
    "x(S // 2 - 1, S // 2 + 1) @ x(S // 2 + 1, S // 2 - 3)",
    "x(S // 4, S // 4) @ x(S // 4, S // 4)",
    "x(S // 8, S // 8) @ x(S // 8, S // 8)",
    "x(256, 8 * S) @ x(8 * S, 256)",
    "x(S, S) @ x(S)",
]
OTHERS = ["fft.fft(x(N // 4096, 4096))", "fft.rfft2(x(S // 4, S // 4))"]
EXAMPLES = ["sph_dam_break", "mpm_snow", "navier_stokes", "wave_inversion", "finite_volume"]
