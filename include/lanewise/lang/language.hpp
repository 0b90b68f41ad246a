// The whole kernel language.
#pragma once

#include "lanewise/lang/array.hpp"
#include "lanewise/lang/atomic.hpp"
#include "lanewise/lang/control.hpp"
#include "lanewise/lang/functions.hpp"
#include "lanewise/lang/group.hpp"
#include "lanewise/lang/lanes.hpp"
#include "lanewise/lang/random.hpp"
#include "lanewise/lang/subgroup.hpp"
