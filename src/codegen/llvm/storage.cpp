#include "codegen/llvm/storage.hpp"

#include <cmath>

namespace lanewise::detail::llvm_ir {
namespace {

/// On the stack, LLVM can keep an array in registers; but a caller's stack may be small.
constexpr std::int64_t stack_limit = 16 << 10;

/// Whether neighbouring lanes may each touch a cache line of their own.
bool skips_lines(const Lanes& offset, int element_bytes) {
  if (!offset.has_step()) return false;
  return !offset.step.is_constant() || std::abs(std::stod(offset.step.name)) * element_bytes >= 64;
}

}  // namespace

Storage::Storage(Writer& out, const ir::Program& program, const Packing& packing,
                 LaunchInfo& launch_info)
    : program_(program),
      launch_info_(launch_info),
      locals_per_vector_(program.contains(Op::barrier)) {
  const bool on_stack =
      !locals_per_vector_ && program.bytes_of(Role::local) * out.lanes <= stack_limit;
  const std::int64_t local_copies = out.lanes * (locals_per_vector_ ? packing.vectors() : 1);
  for (const ir::Array& array : program.arrays) {
    const std::int64_t bytes = array.bytes() * (array.role == Role::local ? local_copies : 1);
    private_offsets_.push_back(
        array.private_elements == 0
            ? -1
            : launch_info.reserve(std::int64_t{array.private_elements} * array.element.size));
    if (array.is_global()) {
      bases_.push_back(fmt::format("%a{}", bases_.size()));
    } else if (array.role == Role::local && on_stack) {
      bases_.push_back(out.stack(fmt::format("[{} x i8]", bytes)));
    } else {
      bases_.push_back(out.advance("%scratch", launch_info.reserve(bytes)));
    }
  }
}

Access Storage::locate_global(Writer& out, const ir::Instr& instr, const Lanes& offset,
                              const Reg& enabled) const {
  const ElementType& element = program_.arrays[instr.array].element;
  const Field& field = element.fields[instr.field];
  return {field.type,   out.advance(bases_[instr.array], field.offset),
          element.size, offset,
          every_lane(), enabled,
          true};
}

Access Storage::locate(Writer& out, const ir::Instr& instr, const Position& position,
                       const Lanes& offset, const Reg& running, const Reg& enabled) {
  const ir::Array& array = program_.arrays[instr.array];
  const Field& field = array.element.fields[instr.field];
  const bool is_private = array.private_elements != 0;
  std::string base =
      is_private ? out.advance("%scratch", private_offsets_[instr.array]) : bases_[instr.array];
  if (array.role != Role::local) {
    if (array.is_global() && skips_lines(offset, array.element.size)) launch_info_.strided = 1;
    return {field.type, out.advance(base, field.offset), array.element.size, offset, running,
            enabled,    array.is_global() && !is_private};
  }
  const std::int64_t lanes = out.lanes;
  if (locals_per_vector_) base = out.advance(base, position.vector, array.bytes() * lanes);
  const DType type = offset.value.type;
  const Reg scale = integer(type, lanes * array.element.size / size_of(field.type));
  const Lanes first = compute(out, Op::mul, type, {offset, {scale}}, running);
  return {field.type,
          out.advance(base, field.offset * lanes),
          size_of(field.type),
          lanes == 1 ? first
                     : compute(out, Op::add, type, {first, consecutive(integer(type, 0))}, running),
          running,
          enabled,
          false};
}

}  // namespace lanewise::detail::llvm_ir
