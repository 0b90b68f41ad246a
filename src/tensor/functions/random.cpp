#include "lanewise/tensor/random.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "passes/interval.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::random {
namespace {

using namespace detail;
using namespace detail::tensor;

void require_kind(bool suits, DType type, const char* action, const char* fix) {
  if (!suits) throw TypeError(fmt::format("{} cannot give {}.", action, to_string(type)), fix);
}

/// `make` turns a block of random bits into an element.
using Make = Value (*)(const Vec<U32, 4>& bits, DType type, const std::vector<Value>& bounds);

/// The seed and the draw come as words of 32 bits, because some devices have nothing wider.
void fill_kernel(const AnyLanes& launch, Make make, const std::vector<Value>& bounds,
                 const AnyArray& target, const std::vector<Value>& words) {
  const Value place = launch.index();
  const U32 low = cast<std::uint32_t>(place);
  const U32 high = cast<std::uint32_t>(place >> (place.dtype() == int64 ? 32 : 31));
  const auto word = [&](int k) -> U32 { return words[k]; };
  target[place] = make(random::philox({low, high, word(2), word(3)}, {word(0), word(1)}),
                       target.dtype(), bounds);
}

Tensor fill(const char* name, const Tensor& result, std::uint64_t seed, std::uint64_t& draws,
            Make make, std::span<const Number> bounds = {}) {
  if (active_recording(result.device().state()) != nullptr) {
    throw ValueError(
        "a generator is used in a graph, whose every launch would get the same numbers.",
        "draw in a kernel, by a counter that is kept in a one-element array.");
  }
  const auto word = [](std::uint64_t bits) { return Number(static_cast<std::uint32_t>(bits)); };
  const std::array words{word(seed), word(seed >> 32), word(draws), word(draws >> 32)};
  run_kernel({name}, result.size(), fill_kernel, fixed(make), bounds,
             as_inout(reshape(result, result.size())), words);
  ++draws;
  return result;
}

}  // namespace

Tensor Generator::uniform(const Shape& shape, DType type, const Device& device) {
  require_kind(is_float(type), type, "uniform", "ask for a float type, or use integers.");
  return fill(
      "random uniform", empty(shape, type, device), seed_, draws_,
      [](const auto& bits, DType of, const auto& /*bounds*/) { return uniform_from(bits, of); });
}

Tensor Generator::normal(const Shape& shape, DType type, const Device& device) {
  require_kind(is_float(type), type, "normal", "ask for a float type.");
  return fill(
      "random normal", empty(shape, type, device), seed_, draws_,
      [](const auto& bits, DType of, const auto& /*bounds*/) { return normal_from(bits, of); });
}

Tensor Generator::integers(Number low, Number high, const Shape& shape, DType type,
                           const Device& device) {
  require_kind(is_integer(type), type, "integers", "ask for an integer type.");
  const auto exact = [](DType of, Bits bits) { return passes::Interval::exactly(of, bits).low; };
  if (is_float(low.type) || is_float(high.type) || !fits(low, type) ||
      exact(high.type, high.bits) <= exact(low.type, low.bits) ||
      exact(high.type, high.bits) - 1 > exact(type, highest_bits(type))) {
    throw ValueError(fmt::format("integers: {} cannot be drawn from {} up to {}.", to_string(type),
                                 to_string(low), to_string(high)),
                     "give whole numbers with low < high, and a type that holds those between.");
  }
  const Number ends[] = {{type, wrap(low.bits, type)}, {type, wrap(high.bits - 1, type)}};
  return fill(
      "random integers", empty(shape, type, device), seed_, draws_,
      [](const auto& bits, DType /*type*/, const auto& bounds) {
        return integer_from(bits, bounds[0], bounds[1]);
      },
      ends);
}

}  // namespace lanewise::random
