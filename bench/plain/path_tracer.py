"""A path tracer whose ten helpers call each other many times, so inlining them all is costly."""

import inspect
import math
import re
from typing import Any

import numpy as np
from plain.peers import VEC3
from plain.problem import Data, Output, Problem, Workload

import lanewise as lw
from lanewise import In, Out, float32, int32, uint32

vec3, vec4 = lw.Vec[float32, 3], lw.Vec[float32, 4]


def scramble(x: Any) -> Any:
    x = (x ^ (x >> 16)) * 0x45D9F3B
    x = (x ^ (x >> 16)) * 0x45D9F3B
    return x ^ (x >> 16)


def draw(seed: Any) -> Any:
    return float(scramble(seed) >> 8) / 16777216


def noise(x: Any, y: Any) -> Any:
    left, low = lw.floor(x), lw.floor(y)
    u, v = x - left, y - low
    corner = uint32(int(left)) + uint32(int(low)) * 4099
    below = draw(corner) * (1 - u) + draw(corner + 1) * u
    above = draw(corner + 4099) * (1 - u) + draw(corner + 4100) * u
    return below * (1 - v) + above * v


def marble(p: Any) -> Any:
    x, y = p.x + p.y, p.z - p.y
    swirl = noise(x, y) + 0.5 * noise(2 * x, 2 * y) + 0.25 * noise(4 * x, 4 * y)
    return 0.6 + 0.3 * math.sin(3.0 * x + 5.0 * swirl)


def hit_sphere(origin: Any, ray: Any, sphere: Any) -> Any:
    offset = sphere.xyz - origin
    along = lw.dot(offset, ray)
    square = along * along - lw.dot(offset, offset) + sphere.w * sphere.w
    if square < 0:
        return 1e9
    t = along - math.sqrt(square)
    return t if t > 0.001 else 1e9


def trace(spheres: Any, origin: Any, ray: Any) -> Any:
    """The distance to the nearest surface, and its normal."""
    nearest, normal = 1e9, vec3(0, 1, 0)
    if ray.y < -0.001:
        nearest = -origin.y / ray.y
    for s in range(len(spheres)):
        t = hit_sphere(origin, ray, spheres[s])
        if t < nearest:
            nearest, normal = t, lw.normalize(origin + ray * t - spheres[s].xyz)
    return nearest, normal


def scatter(normal: Any, seed: Any) -> Any:
    height, angle = 2 * draw(seed) - 1, 6.2831853 * draw(seed + 1)
    radius = math.sqrt(1 - height * height)
    return lw.normalize(
        normal * 1.01 + vec3(radius * math.cos(angle), height, radius * math.sin(angle))
    )


def sky(ray: Any) -> Any:
    haze = math.exp(-3.0 * abs(ray.y)) + 0.3 * noise(4 * ray.x, 4 * ray.z)
    return vec3(0.2, 0.3, 0.6) + vec3(0.5, 0.4, 0.2) * haze


def light(spheres: Any, p: Any, normal: Any, lamp: Any, seed: Any) -> Any:
    offset = lamp + vec3(draw(seed), draw(seed + 1), draw(seed + 2)) - p
    distance, ray = lw.length(offset), lw.normalize(offset)
    facing = lw.dot(normal, ray)
    if facing <= 0 or trace(spheres, p, ray)[0] < distance:
        return 0.0
    return 12.0 * (facing + 0.5 * facing**20.5) / (distance * distance)


def radiance(spheres: Any, origin: Any, ray: Any, seed: Any, bounces: Any) -> Any:
    total, weight = vec3(0, 0, 0), 1.0
    for _ in range(bounces):
        t, normal = trace(spheres, origin, ray)
        if t > 30.0:
            total += sky(ray) * weight
            break
        origin = origin + ray * t + normal * 0.002
        weight *= marble(origin)
        seed = scramble(seed)
        red = light(spheres, origin, normal, vec3(-4, 5, 0), seed)
        green = light(spheres, origin, normal, vec3(0, 6, -3), seed + 3)
        blue = light(spheres, origin, normal, vec3(4, 5, 1), seed + 6)
        total += vec3(red, green, blue) * weight
        ray = scatter(normal, seed + 9)
    return total


def path_tracer(spheres: In[vec4], bounces: int32, image: Out[vec3, 2]) -> None:
    i, j = lw.index(2)
    rows, columns = image.shape
    colour = vec3(0, 0, 0)
    for sample, (down, right) in enumerate(
        ((0.25, 0.25), (0.25, 0.75), (0.75, 0.25), (0.75, 0.75))
    ):
        x, y = (float(j) + right) / float(columns), (float(i) + down) / float(rows)
        ray = lw.normalize(vec3(x - 0.5, 0.3 - y, 1))
        seed = uint32(4 * (i * columns + j) + sample)
        colour += radiance(spheres, vec3(0, 2, -7), ray, seed, bounces)
    image[i, j] = colour * 0.25


HELPERS = [scramble, draw, noise, marble, hit_sphere, trace, scatter, sky, light, radiance]


def enlarged_source(copies: int) -> str:
    """A kernel with that many sets of the helpers, each with its own constants."""
    names = "|".join(helper.__name__ for helper in HELPERS)
    helpers = "\n".join(map(inspect.getsource, HELPERS))
    kernel = inspect.getsource(path_tracer).splitlines(keepends=True)
    call = next(line for line in kernel if "radiance(" in line)

    def copy(text: str, number: int) -> str:
        text = re.sub(rf"\b({names})\(", rf"\g<1>{number}(", text)
        text = text.replace("0x45D9F3B", hex(0x45D9F3B + 2 * number))
        return re.sub(r"\d\.\d+", rf"\g<0>00{number}", text)

    imports = "from typing import Any\nfrom lanewise import In, Out, float32, int32, uint32\n"
    types = "vec3, vec4 = lw.Vec[float32, 3], lw.Vec[float32, 4]\n"
    calls = "".join(copy(call, number) for number in range(copies))
    sets = "".join(copy(helpers, number) for number in range(copies))
    return imports + types + sets + "".join(kernel).replace(call, calls)


def path_tracer_problem(data: Data) -> Problem:
    n = data.size(1024, 80, 16)
    x, z = data.uniform(2, 8, low=-3, high=3)
    radius = data.uniform(8, low=0.4, high=0.9)
    spheres = np.stack([x, radius, z, radius], axis=1)
    arguments = {"spheres": spheres, "bounces": 4, "image": Output((n, n, 3))}
    return Problem((n, n), arguments, {"count": 8, "rows": n, "columns": n})


PEER_HELPERS = """
struct Scene { const float* spheres; int count; };
struct Hit { float t; vec3 normal; };

HELPER unsigned scramble(unsigned x) {
  x = (x ^ (x >> 16)) * 0x45D9F3B;
  x = (x ^ (x >> 16)) * 0x45D9F3B;
  return x ^ (x >> 16);
}

HELPER float draw(unsigned seed) { return float(scramble(seed) >> 8) / 16777216; }

HELPER float noise(float x, float y) {
  const float left = floorf(x), low = floorf(y), u = x - left, v = y - low;
  const unsigned corner = unsigned(int(left)) + unsigned(int(low)) * 4099;
  const float below = draw(corner) * (1 - u) + draw(corner + 1) * u;
  const float above = draw(corner + 4099) * (1 - u) + draw(corner + 4100) * u;
  return below * (1 - v) + above * v;
}

HELPER float marble(vec3 p) {
  const float x = p.x + p.y, y = p.z - p.y;
  const float swirl = noise(x, y) + 0.5f * noise(2 * x, 2 * y) + 0.25f * noise(4 * x, 4 * y);
  return 0.6f + 0.3f * sinf(3 * x + 5 * swirl);
}

HELPER float hit_sphere(vec3 origin, vec3 ray, const float* sphere) {
  const vec3 offset = load3(sphere) - origin;
  const float along = dot(offset, ray);
  const float square = along * along - dot(offset, offset) + sphere[3] * sphere[3];
  if (square < 0) return 1e9f;
  const float t = along - sqrtf(square);
  return t > 0.001f ? t : 1e9f;
}

HELPER Hit trace(Scene scene, vec3 origin, vec3 ray) {
  Hit nearest = {1e9f, {0, 1, 0}};
  if (ray.y < -0.001f) nearest.t = -origin.y / ray.y;
  for (int s = 0; s < scene.count; ++s) {
    const float t = hit_sphere(origin, ray, scene.spheres + 4 * s);
    if (t < nearest.t) nearest = {t, normalize(origin + ray * t - load3(scene.spheres + 4 * s))};
  }
  return nearest;
}

HELPER vec3 scatter(vec3 normal, unsigned seed) {
  const float height = 2 * draw(seed) - 1, angle = 6.2831853f * draw(seed + 1);
  const float radius = sqrtf(1 - height * height);
  return normalize(normal * 1.01f + vec3{radius * cosf(angle), height, radius * sinf(angle)});
}

HELPER vec3 sky(vec3 ray) {
  const float haze = expf(-3 * fabsf(ray.y)) + 0.3f * noise(4 * ray.x, 4 * ray.z);
  return vec3{0.2f, 0.3f, 0.6f} + vec3{0.5f, 0.4f, 0.2f} * haze;
}

HELPER float light(Scene scene, vec3 p, vec3 normal, vec3 lamp, unsigned seed) {
  const vec3 offset = lamp + vec3{draw(seed), draw(seed + 1), draw(seed + 2)} - p;
  const vec3 ray = normalize(offset);
  const float distance = length(offset), facing = dot(normal, ray);
  if (facing <= 0 || trace(scene, p, ray).t < distance) return 0;
  return 12 * (facing + 0.5f * powf(facing, 20.5f)) / (distance * distance);
}

HELPER vec3 radiance(Scene scene, vec3 origin, vec3 ray, unsigned seed, int bounces) {
  vec3 total = {0, 0, 0};
  float weight = 1;
  for (int bounce = 0; bounce < bounces; ++bounce) {
    const Hit hit = trace(scene, origin, ray);
    if (hit.t > 30) {
      total = total + sky(ray) * weight;
      break;
    }
    origin = origin + ray * hit.t + hit.normal * 0.002f;
    weight *= marble(origin);
    seed = scramble(seed);
    const float red = light(scene, origin, hit.normal, {-4, 5, 0}, seed);
    const float green = light(scene, origin, hit.normal, {0, 6, -3}, seed + 3);
    const float blue = light(scene, origin, hit.normal, {4, 5, 1}, seed + 6);
    total = total + vec3{red, green, blue} * weight;
    ray = scatter(hit.normal, seed + 9);
  }
  return total;
}
"""

PEER = """
  vec3 colour = {0, 0, 0};
  for (int sample = 0; sample < 4; ++sample) {
    const float down = 0.25f + 0.5f * (sample / 2), right = 0.25f + 0.5f * (sample % 2);
    const vec3 ray = normalize({(j + right) / columns - 0.5f, 0.3f - (i + down) / rows, 1});
    const unsigned seed = 4 * (i * columns + j) + sample;
    colour = colour + radiance({spheres, count}, {0, 2, -7}, ray, seed, bounces);
  }
  float* pixel = image + 3 * (i * columns + j);
  pixel[0] = colour.x * 0.25f, pixel[1] = colour.y * 0.25f, pixel[2] = colour.z * 0.25f;
"""

WORKLOAD = Workload(
    path_tracer, path_tracer_problem, PEER, VEC3 + PEER_HELPERS, tolerance=2e-3, outliers=0.01
)
