// Work that no caller waits for, one piece at a time in the whole process.
#pragma once

#include <functional>

namespace lanewise::detail {

bool is_background_busy();
/// Starts `work` on a thread of its own. Returns false if other work is running, or there is no
/// thread to be had. The process neither forks nor exits while it runs, and it must not throw.
bool start_in_background(std::function<void()> work);
void wait_for_background();

}  // namespace lanewise::detail
