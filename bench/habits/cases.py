"""Expressions that every array library reads alike. `compare.py` makes their arrays."""

# Only a product, which goes to the vendor's library, has a target.
PRODUCT = "z[:4096, :4096] @ w[:4096, :4096]"
EXPRESSIONS = [
    "z + w",
    "z * w",
    "xp.exp(z) / w",
    "xp.conj(z) * w[0] + 2",
    "abs(z[1:, 1:] - z[:-1, :-1])",
    "z.T.copy()",
    "xp.sum(z * w)",
    "xp.sum(z, axis=0)",
    "z @ w[0]",
    PRODUCT,
    'xp.einsum("bij,bkj->bik", cube, cube)',
    "xp.median(cube, axis=2)",
    "xp.nanstd(cube, axis=0)",
    "xp.convolve(v, v[:31])",
    "xp.interp(v, xp.sort(v[:1000]), v[:1000])",
    "xp.isin(keys, keys[:1000])",
]
