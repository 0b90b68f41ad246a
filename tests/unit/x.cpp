#include "support/devices.hpp"
