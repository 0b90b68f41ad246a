"""Compiles Python functions by walking their syntax trees while a kernel is being recorded.

What is known on the host stays a Python object, and is computed at once. What only a lane knows is
a `Var`, whose operators call the recorder that C++ kernels use. Every value is immutable: a name
is rebound, and `merging` joins the bindings where control flow meets.

`calls.Compiler.trace` is the entry point. It knows nothing of a kernel's parameters.
"""
