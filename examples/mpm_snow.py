"""Two snowballs collide and fall, by the material point method.

Particles carry the snow's state, and a grid that is made anew at each step moves them (Hu and
others' MLS-MPM). The snow is Stomakhin and others': elastic within narrow limits, and harder once
it is packed. It writes four moments to mpm_snow.png. `--quick` is smaller.
"""

import hashlib
import sys

import lanewise as lw

vec2, vec3, mat2 = lw.Vec[lw.float32, 2], lw.Vec[lw.float32, 3], lw.Mat[lw.float32, 2, 2]
MU, LAMBDA = 145.0, 97.0  # Lame's parameters, divided by the density.
SQUEEZE, STRETCH, HARDENING = 0.025, 0.0075, 10.0
IDENTITY = mat2([[1, 0], [0, 1]])


@lw.struct
class Particles:
    x: lw.InOut[vec2]  # In the unit square.
    v: lw.InOut[vec2]
    flow: lw.InOut[mat2]  # The gradient of the velocity.
    elastic: lw.InOut[mat2]  # The part of the deformation that springs back.
    volume: lw.InOut[lw.float32]  # What yielding has left of the first volume.


def neighbours(x: vec2, size: float) -> list:
    """The nine nodes around a point, with their weights in a quadratic spline and their offsets."""
    first = lw.floor(x * size - 0.5)
    d = x * size - first
    weights = (0.5 * (1.5 - d) ** 2, 0.75 - (d - 1) ** 2, 0.5 * (d - 0.5) ** 2)
    return [
        ((int(first.x) + a, int(first.y) + b), weights[a].x * weights[b].y, (vec2(a, b) - d) / size)
        for a in range(3)
        for b in range(3)
    ]


@lw.kernel
def to_grid(p: Particles, nodes: lw.Out[vec3, 2], dt: lw.float32) -> None:
    i, size = lw.index(), float(len(nodes))
    f, hardness = p.elastic[i], min(lw.exp(HARDENING * (1 - p.volume[i])), 8)
    j = lw.determinant(f)
    stress = 2 * MU * (f - lw.polar(f).rotation) @ f.T + LAMBDA * (j - 1) * j * mat2(IDENTITY)
    affine = p.flow[i] - 4 * size * size * dt * hardness * stress
    for node, weight, offset in neighbours(p.x[i], size):
        lw.atomic_add(nodes[node], weight * vec3(p.v[i] + affine @ offset, 1))


@lw.kernel
def push(nodes: lw.InOut[vec3, 2], gravity: lw.float32, dt: lw.float32) -> None:
    """Turns each node's momentum and mass into a velocity. Snow sticks to the walls."""
    node = lw.index(2)
    momentum, mass = nodes[node].xy, nodes[node].z
    is_free = mass > 0 and min(node) > 2 and max(node) < len(nodes) - 3
    nodes[node].xy = momentum / mass - vec2(0, gravity) * dt if is_free else vec2(0)


@lw.kernel
def from_grid(p: Particles, nodes: lw.In[vec3, 2], dt: lw.float32) -> None:
    i, size = lw.index(), float(len(nodes))
    v, flow = vec2(0), mat2()
    for node, weight, offset in neighbours(p.x[i], size):
        share = weight * nodes[node].xy
        v += share
        flow += 4 * size * size * mat2(share.x * offset, share.y * offset)
    f = p.elastic[i] + dt * flow @ p.elastic[i]
    u, stretches, vh = lw.linalg.svd(f)
    kept = lw.clamp(stretches, 1 - SQUEEZE, 1 + STRETCH)
    if kept != stretches:
        f = u @ mat2(kept.x * vh[0], kept.y * vh[1])
        p.volume[i] *= stretches.x * stretches.y / (kept.x * kept.y)
    p.x[i] += dt * v
    p.v[i], p.flow[i], p.elastic[i] = v, flow, f


@lw.kernel
def draw(p: Particles, image: lw.Out[lw.float32, 2]) -> None:
    """Packed snow is brighter."""
    x = p.x[lw.index()] * float(len(image))
    lw.atomic_max(image[len(image) - 1 - int(x.y), int(x.x)], 1.6 - min(p.volume[lw.index()], 1.3))


@lw.kernel
def pack(p: Particles, speed: lw.float32) -> None:
    i = lw.index()
    rng, side = lw.random.Sequence(1, i), float(i % 2 * 2 - 1)
    radius, angle = 0.11 * lw.sqrt(rng.uniform()), 2 * lw.pi * rng.uniform()
    p.x[i] = vec2(0.5, 0.55) + side * vec2(0.17, 0.04) + radius * vec2(lw.cos(angle), lw.sin(angle))
    p.v[i], p.elastic[i], p.volume[i] = vec2(-side * speed, 0), IDENTITY, 1


class Snow:
    def __init__(self, size: int, speed: float = 2.5, gravity: float = 9.8) -> None:
        self.count, self.gravity, self.dt = size * size // 2, gravity, 0.01 / size
        shapes = [(2,), (2,), (2, 2), (2, 2), ()]
        self.p = Particles(*(lw.zeros((self.count, *shape)) for shape in shapes))
        self.nodes = lw.zeros((size, size, 3))
        pack.launch(self.count, self.p, speed)

    def advance(self, seconds: float) -> None:
        for _ in range(round(seconds / self.dt)):
            to_grid.launch(self.count, self.p, self.nodes, self.dt)
            push.launch(self.nodes.shape[:2], self.nodes, self.gravity, self.dt)
            from_grid.launch(self.count, self.p, self.nodes, self.dt)

    def picture(self) -> lw.Tensor:
        image = lw.zeros((2 * len(self.nodes),) * 2)
        draw.launch(self.count, self.p, image)
        return image


def main(quick: bool = False) -> Snow:
    snow, rounds, pictures = Snow(32 if quick else 128), 40, []
    for done in range(1, rounds + 1):
        snow.advance(0.015)
        if done in (1, 5, 14, rounds):
            pictures.append(snow.picture())
        energy = float(lw.mean(lw.square(snow.p.v)))
        print(f"\r[{'#' * done:<40}] {done}/{rounds}, energy {energy:.3f}", end="", flush=True)
    lw.write_png("mpm_snow.png", lw.colormap(lw.concat(pictures, axis=1), range=(0, 0.8)))
    print("\nSee mpm_snow.png.")
    print(f"The state's hash is {hashlib.sha256(snow.p.x.numpy()).hexdigest()[:16]}.")
    return snow


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
