#include "fft/launch.hpp"

#include <numbers>

#include "fft/kernels/strategies.hpp"
#include "passes/facts.hpp"

namespace lanewise::detail::fourier {
namespace {

using tensor::EndForm;

/// Any count of numbers, as one parameter.
class Record {
 public:
  Record() = default;
  explicit Record(std::span<const Number> numbers) {
    for (const Number number : numbers) add(number);
  }

  void add(Number number) {
    element_.fields.push_back({number.type, std::exchange(element_.size, element_.size + 8)});
    bits_.push_back(number.bits);
  }
  PackedNumbers packed() const { return {element_, bits_.data()}; }

 private:
  ElementType element_;
  std::vector<Bits> bits_;
};

/// In the order of `number`.
Record numbers_of(const Pass& pass, DType index_type, std::int64_t first, std::int64_t count) {
  Record record;
  for (const std::int64_t size :
       {count, pass.parts, pass.after, pass.done, pass.length, pass.real_length, pass.load.extent,
        pass.store.extent, pass.load.limit, pass.store.limit, first})
    record.add({index_type, static_cast<Bits>(size)});
  const auto unit = [](std::int64_t period) {
    return std::numbers::pi / 2 / static_cast<double>(std::max<std::int64_t>(period, 1));
  };
  for (const double value : {pass.load.sign, pass.scale, pass.scale * pass.store.sign,
                             unit(pass.done * pass.length), unit(pass.real_length)})
    record.add({pass.form.type, convert(value, pass.form.type)});
  if (pass.form.strategy < Strategy::lanes) return record;
  std::int64_t radices = 0;
  for (auto radix = pass.radices.rbegin(); radix != pass.radices.rend(); ++radix)
    radices = radices << 8 | *radix;
  record.add(radices);
  return record;
}

void emit_pass(const AnyLanes& lanes, const PassForm& form, std::span<const EndForm> source_form,
               std::span<const EndForm> target_form, const std::vector<AnyArray>& source_read,
               const std::vector<AnyArray>& target_read, const std::vector<AnyArray>& written,
               const AnyArray& roots, const AnyArray& weights, const AnyArray& filter,
               const AnyArray& real_roots, const std::vector<Value>& numbers,
               const std::vector<Value>& source_sizes, const std::vector<Value>& source_numbers,
               const std::vector<Value>& target_sizes, const std::vector<Value>& target_numbers) {
  std::optional<tensor::EndEvaluator> source, target;
  if (!source_form.empty())
    source.emplace(source_form[0], source_read, written, source_sizes, source_numbers);
  if (!target_form.empty())
    target.emplace(target_form[0], target_read, written, target_sizes, target_numbers);
  Lines lines(form, numbers, {source, source_read}, {target, written}, weights, real_roots);
  switch (form.strategy) {
    case Strategy::registers: return emit_in_registers(lanes, lines, roots, filter);
    case Strategy::lanes: return emit_in_lanes(lanes, lines, roots, filter);
    case Strategy::columns: return emit_in_columns(lanes, lines, roots, filter);
    case Strategy::copy: {
      const Line line = lines.placed(lanes.position());
      const Value zero = line.before.like(0);
      return lines.write(line, zero, 0, lines.read(line, zero, 0, 1));
    }
  }
}

/// A port as a kernel takes it. A plain end is a plain array, so that fewer kernels are needed.
struct Arguments {
  Arguments(const Port& port, const Pass& pass, Fold fold) {
    // The two halves of a pair are neighbours only on the last axis.
    if (port.array && (fold != Fold::pairs || pass.after == 1)) {
      read = written = {&*port.array, 1};
      is_plain = true;
      return;
    }
    form = {&port.end->form, 1};
    read = port.read;
    written = port.written;
    sizes = Record(port.end->launch.sizes);
    numbers = Record(port.numbers);
  }

  bool is_plain = false;
  std::span<const EndForm> form;
  std::span<const ArrayRef> read, written;
  Record sizes, numbers;
};

}  // namespace

Port Port::of(const tensor::End& end, std::span<const ArrayRef> arrays,
              std::span<const Number> numbers) {
  Port port{.end = &end, .read = {}, .written = {}};
  for (const int array : end.launch.read) port.read.push_back(arrays[array]);
  for (const int array : end.launch.written) port.written.push_back(arrays[array]);
  for (const tensor::Launch::Given& given : end.launch.numbers)
    port.numbers.push_back(numbers[given.input]);
  if (!end.plain_from) return port;
  Layout& layout = port.array.emplace(port.written.empty() ? port.read[0] : port.written[0]).layout;
  layout.offset += *end.plain_from;
  layout.shape[0] -= *end.plain_from;
  return port;
}

void launch_pass(const Pass& pass, const Tables& tables, const Port& source, const Port& target,
                 std::int64_t first, std::int64_t count) {
  const PassForm& form = pass.form;
  const Arguments from(source, pass, form.load.fold), to(target, pass, form.store.fold);
  const std::int64_t longest =
      std::max({pass.load.extent, pass.store.extent, pass.parts * pass.length});
  bool is_wide = 2 * pass.before * longest * pass.after > narrow_index_limit / 2;
  for (const std::span<const ArrayRef> arrays : {from.read, to.read}) {
    for (const ArrayRef& array : arrays) is_wide |= array.layout.shape[0] > narrow_index_limit / 2;
  }
  const std::int64_t lines[] = {count, pass.parts, pass.after};
  Shape group, counts;
  if (form.strategy == Strategy::registers) {
    group = form.in_registers.threads * form.in_registers.lines;
    counts = tensor::divide_up(count * pass.parts * pass.after, form.in_registers.lines);
  } else if (form.strategy == Strategy::columns) {
    group = {1, 1, form.in_lanes.lanes};
    counts = {1, 1, count};
  } else {
    for (const int axis : {0, 1, 2}) {
      if (axis != form.lane_axis) counts.push_back(lines[axis]);
    }
    counts.push_back(tensor::divide_up(lines[form.lane_axis], form.in_lanes.lanes));
    if (form.strategy == Strategy::lanes) group = {1, 1, form.in_lanes.lanes};
  }
  const Record numbers = numbers_of(pass, is_wide ? int64 : int32, first, count);
  tensor::run_kernel({.name = "fft", .group = group, .wide = is_wide, .guards_itself = true},
                     counts, &emit_pass, fixed(form), fixed(from.form), fixed(to.form),
                     as_in(from.read), as_in(to.is_plain ? std::span<const ArrayRef>() : to.read),
                     as_inout(to.written), as_in(tables.roots), as_in(tables.weights),
                     as_in(tables.filter), as_in(tables.real_roots), numbers.packed(),
                     from.sizes.packed(), from.numbers.packed(), to.sizes.packed(),
                     to.numbers.packed());
}

}  // namespace lanewise::detail::fourier
