#include "lanewise/core/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/report.hpp"

namespace lanewise {
namespace {

constexpr std::string_view filters[] = {"nearest", "linear"};
constexpr std::string_view addresses[] = {"clamp", "repeat", "mirror"};

template <class Choice>
Choice choose(std::string_view name, std::span<const std::string_view> names, const char* what) {
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Choice>(found - names.begin());
  throw ValueError(fmt::format("a sampler has no {} \"{}\".", what, name),
                   fmt::format("use one of: {}.", fmt::join(names, ", ")));
}

}  // namespace

Sampler Sampler::named(std::string_view filter, std::string_view address) {
  return {choose<Filter>(filter, filters, "filter"),
          choose<Address>(address, addresses, "address")};
}

std::string_view Sampler::filter_name() const { return filters[static_cast<int>(filter)]; }
std::string_view Sampler::address_name() const { return addresses[static_cast<int>(address)]; }

}  // namespace lanewise
