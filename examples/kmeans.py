"""k-means clustering. With PyTorch installed, the kernel works on its tensors in place."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import lanewise as lw

POINTS, FEATURES, CLUSTERS, ROUNDS = 20_000, 4, 5, 10


def distance(points: Any, i: Any, centres: Any, c: Any) -> Any:
    total = 0.0
    for k in range(points.shape[1]):
        total += (points[i, k] - centres[c, k]) ** 2
    return total


@lw.kernel
def assign(
    points: lw.In[lw.float32, 2],
    centres: lw.In[lw.float32, 2],
    sums: lw.Out[lw.float32, 2],
    counts: lw.Out[lw.int32],
) -> None:
    """Adds each point to the sum and the count of its nearest centre."""
    i = lw.index()
    nearest, least = 0, lw.inf
    for c in range(len(centres)):
        apart = distance(points, i, centres, c)
        if apart < least:
            nearest, least = c, apart
    lw.atomic_add(counts[nearest], 1)
    for k in range(points.shape[1]):
        lw.atomic_add(sums[nearest, k], points[i, k])


def k_means(points: lw.Tensor, clusters: int, rounds: int) -> lw.Tensor:
    """Starts from the first points. A centre that no point is nearest to stays where it is."""
    centres = lw.asarray(points[:clusters], copy=True)
    sums, counts = lw.empty_like(centres), lw.empty_like(centres[:, 0], dtype=lw.int32)
    for _ in range(rounds):
        assign.launch(len(points), points, centres, sums, counts)
        weights = lw.astype(counts, lw.float32)[:, None]
        centres = lw.where(weights > 0, sums / weights, centres)
    return centres


def k_means_in_numpy(points: Any, clusters: int, rounds: int) -> Any:
    centres = points[:clusters]
    for _ in range(rounds):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.stack([points[nearest == c].mean(axis=0) for c in range(clusters)])
    return centres


def main() -> None:
    random = np.random.default_rng(1)
    middles = random.uniform(-10, 10, (CLUSTERS, FEATURES))
    noise = random.normal(size=(POINTS, FEATURES))
    host = (middles[np.arange(POINTS) % CLUSTERS] + noise).astype(np.float32)

    torch = import_module("torch") if find_spec("torch") else None
    name = lw.default_device().name
    if torch and (name == "cpu" or (name.startswith("cuda") and torch.cuda.is_available())):
        points = lw.from_dlpack(torch.tensor(host, device=name))
        centres = torch.from_dlpack(k_means(points, CLUSTERS, ROUNDS))
        print(centres)
        found = centres.cpu().numpy()
    else:
        found = k_means(lw.asarray(host), CLUSTERS, ROUNDS).numpy()
        print(found)

    np.testing.assert_allclose(found, k_means_in_numpy(host, CLUSTERS, ROUNDS), atol=0.01)
    print(f"On {name}, the {CLUSTERS} centres match NumPy's.")


if __name__ == "__main__":
    main()
