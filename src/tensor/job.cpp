#include "tensor/job.hpp"

#include <algorithm>
#include <bit>

#include "core/report.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/interruption.hpp"
#include "tensor/storage.hpp"

namespace lanewise::detail::tensor {

const Target& target_of(const Tensor& x) { return x.storage()->device.backend->target; }

bool has_type(const Device& device, DType type) {
  return std::ranges::count(device.info().missing_types, type) == 0;
}

int usual_group(const Device& device) {
  return static_cast<int>(std::bit_floor(0U + std::min(device.info().limits.group_lanes, 256)));
}

void require_same_device(const Tensor& a, const Tensor& b, const char* action) {
  if (a.device() == b.device()) return;
  throw ValueError(fmt::format("{}: one tensor is on {}, and another on {}.", action,
                               a.device().name(), b.device().name()),
                   "move one with tensor.to(device).");
}

Tensor converted(const Tensor& x, DType type) { return x.dtype() == type ? x : astype(x, type); }

Tensor reinterpreted(const Tensor& x, DType type) {
  ArrayRef array = x.evaluated();
  array.element = &scalar_element(type);
  return Storage::wrap(array);
}

Tensor around_axis(const Tensor& x, int axis) {
  Shape parts{1, x.shape()[axis], 1};
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) parts[other < axis ? 0 : 2] *= x.shape()[other];
  }
  return reshape(x, parts);
}

int power_to_cover(std::int64_t size, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(size, 1, most))));
}

DType position_type(std::int64_t size) { return size > narrow_index_limit / 2 ? int64 : int32; }

ir::Expr Job::Argument::value() const { return job_->out_->query(Op::param, type(), 0, position_); }

ir::Expr Job::Argument::shape(int axis) const {
  return job_->out_->query(Op::shape, job_->index_type(), axis, position_);
}

ir::Expr Job::Argument::operator()(const Position& position) const {
  return emit_load(*job_->out_, position_, position);
}

void Job::Argument::store(const Position& position, ir::Expr value) const {
  emit_store(*job_->out_, position_, position, value.cast(type()));
}

ir::Expr Job::Argument::update(Atomic kind, const Position& position, ir::Expr value) const {
  return emit_atomic(*job_->out_, kind, position_, position, value.cast(type()));
}

Job::Argument Job::add(Role role, ArrayRef array, const char* label) {
  for (const std::int64_t size : array.layout.shape) wide_ = wide_ || position_type(size) == int64;
  parameters_.push_back({role, std::move(array), label});
  return {this, static_cast<int>(parameters_.size()) - 1};
}

Job::Argument Job::reads(const Tensor& x, const char* label) {
  return add(Role::in, x.evaluated(), label);
}

Job::Argument Job::writes(const Tensor& x, const char* label) {
  return add(Role::inout, x.evaluated(), label);
}

Job::Argument Job::takes(Number number) {
  const Argument argument = add(Role::value, {nullptr, &scalar_element(number.type), {}}, "");
  parameters_.back().number = number;
  return argument;
}

void Job::launch(const Shape& counts, const Shape& group, const std::string& key,
                 const std::function<void(ir::Builder&)>& build) {
  DeviceState* device = nullptr;
  std::string full_key;
  full_key.reserve(key.size() + 64);
  full_key += key;
  full_key += {static_cast<char>(counts.rank()), static_cast<char>(wide_)};
  std::vector<detail::Argument> arguments;
  arguments.reserve(parameters_.size());
  for (const auto& [role, array, label, number] : parameters_) {
    full_key += {static_cast<char>(role), static_cast<char>(array.element->fields[0].type),
                 static_cast<char>(array.layout.shape.rank())};
    if (role == Role::value) {
      arguments.push_back({.number = number});
    } else {
      arguments.push_back({.kind = detail::Argument::Kind::array, .array = &array});
      device = &array.allocation->device;
    }
  }
  full_key += '(';
  for (const std::int64_t size : group) full_key += key_of(size);
  full_key += static_cast<char>(device->backend->target.known_subgroup_size());

  const auto kernel = library_kernel(full_key, name_, [&](ir::Builder& out) {
    ir::Program& program = out.program();
    program.rank = counts.rank();
    program.group = group;
    if (fix_ != nullptr) program.bounds = Bounds::report;
    if (fix_ != nullptr) program.sites[0].fix = fix_;
    for (const auto& [role, array, label, number] : parameters_) {
      add_parameter(out, role, *array.element, array.layout.shape.rank());
      program.arrays.back().name = label;
    }
    out_ = &out;
    build(out);
  });
  // An algorithm changes what the user can see only in its last launch, so it may stop before any.
  if (device->backend->runs_on_host) check_interruption();
  kernel->launch(*device, {counts, group.rank() != 0}, arguments);
}

}  // namespace lanewise::detail::tensor
