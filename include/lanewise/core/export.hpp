// The library is built with its symbols hidden. These mark what other programs may link to.
#pragma once

// One declaration: an internal that Lanewise's own Python package, command or MPI component calls.
#define LANEWISE_EXPORT [[gnu::visibility("default")]]

// The same for all that a public header declares. On its namespace, Clang would not pass the mark
// on to the definitions of functions.
#define LANEWISE_EXPORT_BEGIN _Pragma("GCC visibility push(default)")
#define LANEWISE_EXPORT_END _Pragma("GCC visibility pop")
