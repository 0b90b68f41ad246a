#include "tensor/scan/tile.hpp"

#include <limits>
#include <span>

namespace lanewise::detail::tensor {
namespace {

std::vector<Scanned> scan_runs(const Scanner& scan, Reduction kind,
                               const std::vector<Value>& runs) {
  const ScanBy by = kind == Reduction::sum    ? ScanBy::sum
                    : kind == Reduction::prod ? ScanBy::prod
                    : kind == Reduction::min  ? ScanBy::min
                                              : ScanBy::max;
  return group_scan(by, runs, scan.subgroup_size);
}

ScannedTile scan_plainly(const Scanner& scan, std::vector<Value> values, int width) {
  const auto combine = [&scan](const Value& a, const Value& b) { return scan.combine(a, b); };
  std::vector<Value> runs, before;
  for (int k = 0; k < std::ssize(values); ++k) {
    if (k % width != 0) values[k] = combine(values[k - 1], values[k]);
    if (k % width == width - 1) runs.push_back(values[k]);
  }
  Value total = scan.method().identity()[0];
  for (const Scanned& run : scan_runs(scan, scan.kind(), runs)) {
    before.push_back(combine(total, run.exclusive));
    total = combine(total, run.total);
  }
  return {{total}, [=](const Carry& carry) mutable {
            for (int k = 0; k < std::ssize(values); ++k)
              values[k] = combine(combine(carry.before[0], before[k / width]), values[k]);
            return values;
          }};
}

/// A group's scan ascends by itself, and a run's end has the very bits of the next one's start. So
/// it is enough to cap each run by its end. Floats above zero are ordered as their bits are.
ScannedTile scan_capped(const Scanner& scan, std::vector<Value> values, int width) {
  const auto bits_of_number = [&](double number) {
    return as_unsigned(cast(number, scan.accumulator()));
  };
  Value highest_bits = as_unsigned(values[0]);
  std::vector<Value> runs;
  for (int k = 0; k < std::ssize(values); ++k) {
    highest_bits = max(highest_bits, as_unsigned(values[k]));
    if (k % width != 0) values[k] = values[k - 1] + values[k];
    if (k % width == width - 1) runs.push_back(values[k]);
  }
  const Value ascends = highest_bits <= bits_of_number(-0.0);
  const Value infinity = bits_of_number(std::numeric_limits<double>::infinity());
  Value total = scan.method().identity()[0];
  auto value = values.begin();
  // Only the values stay in registers while the group waits for its carry.
  for (const Scanned& run : scan_runs(scan, Reduction::sum, runs)) {
    const Value start = total + run.exclusive;
    for (int k = 1; k < width; ++k, ++value) *value = start + *value;
    *value++ = total + run.inclusive;
    total += run.total;
  }
  return {{total}, [=](const Carry& carry) mutable {
            for (auto first = values.begin(); first != values.end(); first += width) {
              const std::span run(first, width);
              const Value is_within = run.back() <= total;
              for (Value& each : run) each = carry.before[0] + each;
              Value& end = run.back();
              if (carry.after) end = select(is_within & (end > *carry.after), *carry.after, end);
              const Value limit = select(ascends & (as_unsigned(run[0]) <= infinity),
                                         as_unsigned(end), ~infinity.like(0));
              for (Value& each : run.first(width - 1))
                each = bit_cast(min(as_unsigned(each), limit), each.dtype());
            }
            return values;
          }};
}

/// The group is small enough for its significands to be scanned as they are.
ScannedTile scan_product(const Scanner& scan, const std::vector<Value>& values, int width) {
  const FloatProduct& product = *scan.product();
  const Floats& floats = product.floats;
  std::vector<Unpacked> own, before;
  std::vector<Value> significands, exponents;
  for (int k = 0; k < std::ssize(values); ++k) {
    const Unpacked factor = floats.unpack(values[k]);
    own.push_back(k % width != 0 ? own.back() * factor : factor);
    if (k % width != width - 1) continue;
    const Unpacked run = floats.normalized(own.back());
    significands.push_back(run.significand);
    exponents.push_back(run.exponent);
  }
  const std::vector<Scanned> products = scan_runs(scan, Reduction::prod, significands);
  const std::vector<Scanned> sums = scan_runs(scan, Reduction::sum, exponents);
  Unpacked total = product.number_of(product.identity());
  for (std::size_t k = 0; k < products.size(); ++k) {
    before.push_back(floats.normalized(total * Unpacked{products[k].exclusive, sums[k].exclusive}));
    total = floats.normalized(total * Unpacked{products[k].total, sums[k].total});
  }
  return {product.state_of(total), [=, &product](const Carry& carry) {
            const Unpacked start = product.number_of(carry.before);
            std::vector<Value> results;
            results.reserve(own.size());
            for (int k = 0; k < std::ssize(own); ++k)
              results.push_back(product.floats.pack(start * before[k / width] * own[k]));
            return results;
          }};
}

}  // namespace

ScannedTile scan_tile(const Scanner& scan, std::vector<Value> values, int width) {
  if (scan.product() != nullptr) return scan_product(scan, values, width);
  return (scan.is_capped() ? scan_capped : scan_plainly)(scan, std::move(values), width);
}

}  // namespace lanewise::detail::tensor
