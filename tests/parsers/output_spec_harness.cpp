// The input describes an output of `compute_with_buffers`, as "100xi" does.
#include <limits>
#include <optional>

#include "lanewise/compute/compute_with_buffers.hpp"
#include "parsers/harness.hpp"

namespace parsers {
namespace {

bool check_output_spec(std::string_view input) {
  std::optional<lanewise::OutputSpec> spec;
  if (!accepts([&] { spec.emplace(1, input); })) return false;
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / size_of(spec->type());
  require(spec->shape().size() >= 1 && spec->shape().size() <= most, "its bytes can be counted");

  std::string plain;
  for (const char letter : input) {
    const bool leading_zero = letter == '0' && (plain.empty() || plain.back() == 'x');
    if (!leading_zero) plain += letter;
  }
  std::string printed;
  for (const std::int64_t size : spec->shape()) printed += std::to_string(size) + "x";
  require(printed + input.back() == plain, "the shape prints as the text that it came from");
  return true;
}

std::vector<std::string> output_spec_seeds() {
  return {"100xi", "4x4xf", "007xB", "1x2x3x4x5x6x7x8xe", "4294967296x536870912xH"};
}

}  // namespace

const Harness output_spec = {"output_spec", check_output_spec, output_spec_seeds};

}  // namespace parsers
