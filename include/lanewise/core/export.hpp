// The library is built with its symbols hidden. This marks those that other programs may link to:
// the namespace of each public header, and the few internals that Lanewise's own Python package,
// command and MPI component call.
#pragma once

#define LANEWISE_EXPORT [[gnu::visibility("default")]]
