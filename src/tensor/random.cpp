#include "lanewise/tensor/random.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lang/philox.hpp"
#include "passes/interval.hpp"
#include "runtime/submit.hpp"
#include "tensor/job.hpp"

namespace lanewise::random {
namespace {

using namespace detail;
using namespace detail::tensor;

void require_kind(bool suits, DType type, const char* action, const char* fix) {
  if (!suits) throw TypeError(fmt::format("{} cannot give {}.", action, to_string(type)), fix);
}

/// `make` turns a block of random bits into an element.
Tensor fill(Job& job, const Tensor& result, std::uint64_t seed, std::uint64_t& draws,
            const std::function<ir::Expr(const RandomBlock&)>& make) {
  if (active_recording(result.device().state()) != nullptr) {
    throw ValueError(
        "a generator is used in a graph, whose every launch would get the same numbers.",
        "draw in a kernel, by a counter that is kept in a one-element array.");
  }
  const Job::Argument target = job.writes(reshape(result, result.size()));
  std::vector<Job::Argument> words;
  for (const std::uint64_t word : {seed, seed >> 32, draws, draws >> 32})
    words.push_back(job.takes(static_cast<std::uint32_t>(word)));
  job.launch(result.size(), {}, "", [&](ir::Builder& /*out*/) {
    const ir::Expr place = job.index(0);
    target.store({place}, make(random_block({words[0].value(), words[1].value()}, words_of(place),
                                            {words[2].value(), words[3].value()})));
  });
  ++draws;
  return result;
}

}  // namespace

Tensor Generator::uniform(const Shape& shape, DType type, const Device& device) {
  require_kind(is_float(type), type, "uniform", "ask for a float type, or use integers.");
  Job job("random uniform");
  return fill(job, empty(shape, type, device), seed_, draws_,
              [&](const RandomBlock& block) { return uniform_from(block, type); });
}

Tensor Generator::normal(const Shape& shape, DType type, const Device& device) {
  require_kind(is_float(type), type, "normal", "ask for a float type.");
  Job job("random normal");
  return fill(job, empty(shape, type, device), seed_, draws_,
              [&](const RandomBlock& block) { return normal_from(block, type); });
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
  Job job("random integers");
  const Job::Argument first = job.takes({type, wrap(low.bits, type)});
  const Job::Argument last = job.takes({type, wrap(high.bits - 1, type)});
  return fill(job, empty(shape, type, device), seed_, draws_, [&](const RandomBlock& block) {
    return integer_from(block, first.value(), last.value());
  });
}

}  // namespace lanewise::random
