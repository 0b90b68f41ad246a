"""The titles of the spatial workloads."""

BOTH = "Build a grid of 2^22 points, and sum a density"
GRID = "The grid alone"
DENSITY = "The density alone, from `offsets`"
SORTED = "The density from `near` and `x[j]`, with the points stored in the grid's order"
ORDERED = "The same with the points as they came, and `i = grid.order[lw.index()]`"
UNORDERED = "The same with `i = lw.index()`"
PERIODIC = "Grid and density in a periodic box"
OUTLIER = "Grid and density with one point far away"
TREE = "Build a mesh of a million triangles"
RAYS = "Cast 2,048² rays from above"
SCATTERED = "As many rays from random places, in random directions"
CLOSEST = "The closest points to a plane of 2,048² above it"
FAR = "The rays from above, with one triangle far away"
TENFOLD = {BOTH: "grid and density", TREE: "mesh", RAYS: "rays"}

# Microseconds of Warp 1.20.1 on an H200.
WARP_ON_H200 = {GRID: 324, TREE: 1162, RAYS: 4145, BOTH: 324 + 2967}
WARP_ON_H200 |= dict.fromkeys([DENSITY, SORTED, ORDERED, UNORDERED], 2967)
