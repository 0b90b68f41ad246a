// The whole kernel language.
#pragma once

#include "lanewise/lang/any_array.hpp"
#include "lanewise/lang/any_lanes.hpp"
#include "lanewise/lang/array.hpp"
#include "lanewise/lang/atomic.hpp"
#include "lanewise/lang/complex.hpp"
#include "lanewise/lang/control.hpp"
#include "lanewise/lang/elementwise.hpp"
#include "lanewise/lang/function.hpp"
#include "lanewise/lang/functions.hpp"
#include "lanewise/lang/group.hpp"
#include "lanewise/lang/lanes.hpp"
#include "lanewise/lang/random.hpp"
#include "lanewise/lang/subgroup.hpp"
#include "lanewise/lang/tile.hpp"
#include "lanewise/lang/value_control.hpp"
#include "lanewise/lang/value_functions.hpp"
