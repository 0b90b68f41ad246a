// Turns what the lower layers ask for into operations.
#pragma once

#include "runtime/memory/observer.hpp"

namespace lanewise::detail::gradient {

Observer& the_observer();

}  // namespace lanewise::detail::gradient
