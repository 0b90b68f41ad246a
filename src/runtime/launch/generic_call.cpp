#include "lanewise/runtime/generic_call.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/report.hpp"
#include "core/text.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/record_kernel.hpp"

namespace lanewise::detail {
namespace {

/// Past this many, all are forgotten; their code stays in the devices' caches for a while longer.
constexpr std::size_t most_kernels = 2048;

/// Half the limit leaves a kernel room to overshoot.
bool is_long(const Shape& shape) {
  return std::ranges::any_of(shape,
                             [](std::int64_t size) { return size > narrow_index_limit / 2; });
}

int rank_of(const LaunchCounts& counts) {
  const std::int64_t rank =
      counts.on_device != nullptr ? counts.on_device->layout.shape.size() : counts.sizes.rank();
  return static_cast<int>(std::min<std::int64_t>(rank, max_rank + 1));
}

}  // namespace

void KernelKey::append_beyond_room(const void* data, std::size_t bytes) {
  if (size_ <= sizeof(room_)) overflow_.assign(room_, size_);
  overflow_.append(static_cast<const char*>(data), bytes);
  size_ += bytes;
}

Value ParameterCursor::inside(Number number) {
  return {parameter_value(position_++, 0), number.type, true};
}

std::vector<Value> ParameterCursor::inside(std::span<const Number> numbers) {
  std::vector<Value> values;
  values.reserve(numbers.size());
  for (const Number number : numbers) values.push_back(inside(number));
  return values;
}

std::vector<Value> ParameterCursor::inside(const PackedNumbers& numbers) {
  std::vector<Value> values;
  values.reserve(numbers.element.fields.size());
  for (const Field& field : numbers.element.fields)
    values.emplace_back(parameter_value(position_, static_cast<int>(values.size())), field.type,
                        true);
  if (!values.empty()) ++position_;
  return values;
}

AnyArray ParameterCursor::next_array(const ArrayRef& array) {
  if (array.element == nullptr) return {};
  return {parameter_array(position_++), index_type_};
}

std::vector<AnyArray> ParameterCursor::next_arrays(std::span<const ArrayRef> arrays) {
  std::vector<AnyArray> all;
  all.reserve(arrays.size());
  for (const ArrayRef& array : arrays) all.push_back(next_array(array));
  return all;
}

GenericCall::GenericCall(const GenericOptions& options, const LaunchCounts& counts)
    : options_(options), rank_(rank_of(counts)), wide_(options.wide || is_long(counts.sizes)) {
  if (wide_ || !counts.in_groups) return;
  for (int axis = 0; axis < std::min(counts.sizes.rank(), options.group.rank()); ++axis) {
    const double lanes =
        static_cast<double>(counts.sizes[axis]) * static_cast<double>(options.group[axis]);
    wide_ = wide_ || lanes > narrow_index_limit;
  }
}

void GenericCall::push(const Argument& argument, Use use) {
  if (count_ < inline_count) {
    new (&room_.arguments[count_]) Argument(argument);
    uses_[count_++] = use;
    return;
  }
  if (count_++ == inline_count) {
    overflow_.reserve(4 * inline_count);
    overflow_uses_.reserve(4 * inline_count);
    overflow_.assign(room_.arguments, room_.arguments + inline_count);
    overflow_uses_.assign(uses_, uses_ + inline_count);
  }
  overflow_.push_back(argument);
  overflow_uses_.push_back(use);
}

void GenericCall::add(Number number) {
  key_.add(number.type);
  push({.number = number}, {Role::value, ""});
}

void GenericCall::add(std::span<const Number> numbers) {
  key_.add(static_cast<std::uint32_t>(numbers.size()));
  for (const Number number : numbers) add(number);
}

void GenericCall::add(const PackedNumbers& numbers) {
  key_.add(numbers.element.fields);
  if (numbers.element.fields.empty()) return;
  push({.kind = Argument::Kind::record, .element = &numbers.element, .data = numbers.data},
       {Role::value, ""});
}

void GenericCall::add_array(Role role, const ArrayRef& array, const char* name) {
  if (array.element == nullptr) return key_.add(Role::value);
  const ElementType& element = *array.element;
  const bool is_plain = element.is_scalar() && *name == '\0';
  key_.add(role, static_cast<std::uint8_t>(array.layout.shape.rank()), element.fields[0].type,
           is_plain);
  if (!is_plain) {
    key_.add_text(name);
    key_.add_text(element.name);
    key_.add(element.size, element.fields);
  }
  wide_ = wide_ || is_long(array.layout.shape);
  push({.kind = Argument::Kind::array, .array = &array}, {role, name});
}

std::shared_ptr<KernelState> GenericCall::find_or_record(Recording recording,
                                                         const void* function) {
  key_.add(recording, static_cast<std::uint8_t>(rank_), wide_, options_.group, options_.bounds,
           options_.as_written);
  key_.add_text(options_.name);
  key_.add_text(options_.fix);

  using Kernels =
      std::unordered_map<std::string, std::shared_ptr<KernelState>, TextHash, std::equal_to<>>;
  static auto& mutex = *new std::mutex;
  static auto& kernels = *new Kernels;
  std::unique_lock lock(mutex);
  if (const auto found = kernels.find(key_.bytes()); found != kernels.end()) return found->second;
  // The function is the user's, and may itself launch.
  lock.unlock();
  std::shared_ptr<KernelState> recorded = record(recording, function);
  lock.lock();
  if (kernels.size() >= most_kernels) kernels.clear();
  return kernels.try_emplace(std::string(key_.bytes()), std::move(recorded)).first->second;
}

std::shared_ptr<KernelState> GenericCall::record(Recording recording, const void* function) const
    try {
  const Use* const uses = count_ <= inline_count ? uses_ : overflow_uses_.data();
  std::vector<Parameter> parameters;
  parameters.reserve(count_);
  for (const Argument& argument : arguments()) {
    const ArrayRef* array = argument.array;
    parameters.push_back(array != nullptr ? Parameter{uses[parameters.size()].role, array->element,
                                                      array->layout.shape.rank()}
                         : argument.element != nullptr ? Parameter{Role::value, argument.element}
                                                       : Parameter::value(argument.number.type));
  }
  ir::Interface kernel = declare_kernel({.name = std::string(options_.name),
                                         .group = options_.group,
                                         .bounds = options_.bounds,
                                         .as_written = options_.as_written},
                                        parameters, where);
  kernel.sites[0].fix = options_.fix;
  for (std::size_t k = 0; k < count_; ++k) {
    if (*uses[k].name == '\0') continue;
    kernel.arrays[k].name = uses[k].name;
    kernel.arrays[k].is_always_checked = guards_itself;
  }
  ir::Program program = record_kernel(std::move(kernel), [&] {
    recording(function, AnyLanes(rank_, wide_ ? int64 : int32, where));
  });
  program.guard_loads = !guards_itself;
  if (hides_lines) {
    for (ir::Site& site : program.sites) {
      site.file = where.file;
      site.line = where.line;
    }
  }
  return std::make_shared<KernelState>(std::move(program));
} catch (const std::bad_alloc&) {
  refuse_host_memory(0);
}

}  // namespace lanewise::detail
