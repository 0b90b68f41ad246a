#include "io/library/machine_code.hpp"

namespace lanewise::detail::io {
namespace {

/// Calls `number(member)` for each fact, after `length(list)` for each list. The bindings stop
/// compiling when a fact is added, which must then be added here.
void each_fact(auto& facts, const auto& length, const auto& number) {
  const auto numbers = [&](auto&... members) { (number(members), ...); };
  auto& [parameters, proved, counts, wide, folded, rows, spare, long_axes, order, known] = facts;
  numbers(counts, wide, folded, rows, spare, long_axes, order);
  length(parameters);
  for (auto& [on_device, contiguous, aligned, restricted, allocation, span, tiles] : parameters) {
    auto& [fast, starts_aligned, ends_aligned, can_be_mapped, is_whole] = tiles;
    numbers(on_device, contiguous, aligned, restricted, allocation, span, fast, starts_aligned,
            ends_aligned, can_be_mapped, is_whole[0], is_whole[1]);
  }
  length(proved);
  for (auto& axes : proved) number(axes);
  length(known);
  for (auto& [op, array, field, axis, value] : known) numbers(op, array, field, axis, value);
}

}  // namespace

std::string write_code(const StoredCode& code) {
  Writer out;
  out.number(code.subgroup_size);
  out.number(code.binaries.size());
  for (const std::string& binary : code.binaries) out.text(binary);
  out.number(code.variants.size());
  for (const auto& [key, variant] : code.variants) {
    out.number(key.high);
    out.number(key.low);
    out.number(variant.binary);
    // One more, so that the many that are -1 take a byte.
    each_fact(
        variant.facts, [&](const auto& list) { out.number(list.size()); },
        [&](auto member) { out.number(static_cast<std::uint64_t>(member) + 1); });
    out.text(variant.kernel);
  }
  return std::move(out.bytes);
}

StoredCode read_code(std::string_view target, std::string_view bytes) {
  Reader in(bytes);
  StoredCode code{std::string(target), in.number_up_to(64), {}, {}};
  for (int left = in.count(); left > 0; --left) code.binaries.emplace_back(in.text());
  for (int left = in.count(); left > 0; --left) {
    const Hash key{in.number(), in.number()};
    StoredVariant variant;
    variant.binary = in.number_up_to(static_cast<int>(code.binaries.size()) - 1);
    each_fact(
        variant.facts, [&](auto& list) { list.resize(in.count(ir::max_instructions)); },
        [&]<class T>(T& member) { member = static_cast<T>(in.number() - 1); });
    variant.kernel = in.text();
    code.variants.emplace(key, std::move(variant));
  }
  in.finish();
  return code;
}

}  // namespace lanewise::detail::io
