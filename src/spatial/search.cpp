#include "lanewise/spatial/search.hpp"

#include "core/report.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail::spatial {

void abandon(Search& search, Location where) noexcept {
  try {
    Recorder& recorder = Recorder::current();
    recorder.fail_later(recorder.site(where), "a native break, return or throw leaves this query.",
                        "use lw::break_() or lw::return_(), inside lw::if_.");
    if (std::uncaught_exceptions() == 0) search.end();
  } catch (...) {
    warn("the loop of a query outlived its kernel.");
  }
}

}  // namespace lanewise::detail::spatial
