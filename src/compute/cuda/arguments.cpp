#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "compute/cuda/compile.hpp"
#include "compute/cuda/launch.hpp"
#include "compute/cuda/pitch.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {

using namespace cuda_source;

namespace {

Bits address_of(const ArrayRef& array) {
  const Place origin = origin_of(array);
  return origin.memory->address + origin.offset;
}

}  // namespace

std::string describe_parameter(int position, const std::string& declaration) {
  return declaration.empty() ? fmt::format("parameter {}", position)
                             : fmt::format("parameter {} ({})", position, declaration);
}

bool CudaShader::Launch::take(std::span<const PlainArgument> arguments) {
  if (std::ssize(arguments) != count_) return false;
  for (Slot slot = 0; slot < count_; ++slot) {
    const auto& [binding, array, number] = arguments[slot];
    const Type& type = program_.parameters[slot];
    if (binding != slot ||
        type.kind != (array != nullptr ? Type::Kind::pointer : Type::Kind::number))
      return false;
    values_[slot] = &words_[slot];
    if (array == nullptr) {
      take_number(slot, number);
      continue;
    }
    if (array->element != loaded_.usual_elements[slot] || &array->allocation->device != &device_ ||
        !(array->writable || type.is_const) || !array->layout.is_contiguous())
      return false;
    words_[slot] = address_of(*array);
    if ((words_[slot] & (type.alignment - 1)) != 0) return false;
    touch(array->allocation, !type.is_const);
  }
  return true;
}

void CudaShader::Launch::take(ShaderArguments arguments) {
  arguments_ = arguments;
  std::fill_n(values_.data(), count_, nullptr);
  int given = 0;
  for (const ShaderArgument& argument : arguments) {
    const BindingKey& key = argument.key();
    if (!key.name.empty()) {
      take_variable(key.name, argument.data());
      continue;
    }
    const Slot slot = key.binding;
    if (key.group != 0 || slot < 0 || slot >= count_) refuse_key(key);
    if (values_[slot] != nullptr) refuse<ValueError>(slot, "is given twice.", "give it once.");
    values_[slot] = &words_[slot];
    ++given;
    program_.parameters[slot].is_by_value() ? take_value(slot, argument.data())
                                            : take_pointer(slot, argument.data());
  }
  for (Slot slot = 0; given != count_; ++slot) {
    if (values_[slot] != nullptr) continue;
    throw ValueError(fmt::format("{}: nothing is given for {}.", shader_.describe(), name_of(slot)),
                     type_of(slot).is_by_value() ? "give it a value." : "bind a buffer to it.");
  }
}

void CudaShader::Launch::take_number(Slot slot, Number number) {
  const DType type = loaded_.usual_elements[slot]->fields[0].type;
  // The driver reads as many bytes as the parameter has, and the low ones come first.
  words_[slot] = number.type == type ? number.bits : shader_.fit_number(namer(slot), type, number);
}

void CudaShader::Launch::take_value(Slot slot, const BoundData& data) {
  const Type& type = program_.parameters[slot];
  if (const ElementType* const only = loaded_.usual_elements[slot];
      only != nullptr && data.number) {
    if (std::cmp_not_equal(only->size, type.size)) check_size(slot, only->size);
    return take_number(slot, *data.number);
  }
  if (data.array || data.texture || data.sampler || data.is_null || data.number) {
    refuse<TypeError>(slot, "is passed by value, and is given something else.",
                      type.kind == Type::Kind::number
                          ? "give a number."
                          : fmt::format("give a struct of {} bytes on the host.", type.size));
  }
  if (data.type || data.record != nullptr) check_elements(slot, data);
  const std::span<const std::byte> bytes = data.bytes();
  if (bytes.size() != type.size) check_size(slot, bytes.size());
  values_[slot] = const_cast<std::byte*>(bytes.data());
}

void CudaShader::Launch::take_pointer(Slot slot, const BoundData& data) {
  const Type& type = program_.parameters[slot];
  if (data.is_null && type.kind == Type::Kind::pointer) {
    words_[slot] = 0;
    return;
  }
  const bool is_usual = data.array && data.array->element == loaded_.usual_elements[slot];
  const ArrayRef& array = is_usual ? *data.array : array_for(slot, data);
  const bool writes = !type.is_const;
  if (&array.allocation->device != &device_ || (writes && !array.writable))
    shader_.check_array(device_, namer(slot), array, writes);
  if (type.kind == Type::Kind::reference || (!data.array && bytes_in(array) != 0))
    check_size(slot, bytes_in(array));
  if (!array.layout.is_contiguous()) check_strides(slot, array);
  words_[slot] = address_of(array);
  if ((words_[slot] & (type.alignment - 1)) != 0 && !array.layout.is_empty()) {
    refuse<ValueError>(slot,
                       fmt::format("must be aligned to {} bytes, and is given a view that starts "
                                   "{} bytes past that.",
                                   type.alignment, words_[slot] % type.alignment),
                       "start the slice at such a boundary, or pass a copy.");
  }
  touch(array.allocation, writes);
}

void CudaShader::Launch::take_variable(const std::string& name, const BoundData& data) {
  const auto variable = std::ranges::find(program_.variables, name, &Variable::name);
  if (variable == program_.variables.end()) refuse_key(name);
  const auto position = static_cast<int>(variable - program_.variables.begin());
  const Slot slot = count_ + position;
  if (variable->type.is_const)
    refuse<ValueError>(slot, "is const, so its value is compiled in.", "declare it without const.");
  const Place place = {loaded_.variables[position].get(), 0};
  if (std::ranges::any_of(before_,
                          [&](const Copy& to) { return to.target.memory == place.memory; }))
    refuse<ValueError>(slot, "is given twice.", "give it once.");
  const ArrayRef& array = array_for(slot, data);
  if (!variable->is_typed && (data.type || data.array) &&
      (data.array ? *array.element : scalar_element(*data.type)) != scalar_element(uint8))
    refuse<TypeError>(slot, "has a type that the compiler does not tell.", "give bytes (uint8).");
  shader_.check_array(device_, namer(slot), array, false);
  if (!array.layout.is_contiguous())
    refuse<ValueError>(slot, "is given a strided view.", "pass a contiguous copy.");
  check_size(slot, bytes_in(array));
  const bool comes_back = variable->is_writable && array.writable;
  before_.push_back({place, origin_of(array), variable->type.size});
  if (comes_back) after_.push_back({origin_of(array), place, variable->type.size});
  touch(array.allocation, comes_back);
}

const ArrayRef& CudaShader::Launch::array_for(Slot slot, const BoundData& data) {
  if (data.texture || data.sampler || data.is_null) {
    refuse<TypeError>(slot, data.is_null ? "cannot be null." : "is given a texture or a sampler.",
                      "bind a buffer to it.");
  }
  const Type& type = type_of(slot);
  const std::optional<DType> only = type.scalars.only();
  // An integer for a pointer to floats is more likely meant as an address than as its value.
  const bool converts =
      data.number && only &&
      (type.kind != Type::Kind::pointer || is_float(data.number->type) || !is_float(*only));
  if (!converts) check_elements(slot, data);
  if (data.array) return *data.array;
  ArrayRef copy =
      converts
          ? copy_to_device(
                device_,
                {.number = Number(*only, shader_.fit_number(namer(slot), *only, *data.number))})
          : copy_to_device(device_, data);
  copy.writable = false;
  return staged_.emplace_front(std::move(copy));
}

void CudaShader::Launch::check_elements(Slot slot, const BoundData& data) const {
  const Type& type = type_of(slot);
  shader_.check_type(namer(slot), type.scalars, data);
  if (!data.array || data.array->element->is_scalar() || type.record_size == 0) return;
  const std::uint64_t given = data.array->element->size;
  if (given % type.record_size == 0 || type.record_size % given == 0) return;
  refuse<TypeError>(slot,
                    fmt::format("has elements of {} bytes, but is given {}, of {}.",
                                type.record_size, data.array->element->name, given),
                    "give both the same members and padding.");
}

void CudaShader::Launch::check_size(Slot slot, std::size_t bytes) const {
  const Type& type = type_of(slot);
  const bool is_exact = type.is_by_value() || slot >= count_;
  if (is_exact ? bytes == type.size : bytes >= type.size) return;
  refuse<ValueError>(slot,
                     fmt::format("needs {} {} bytes, but is given {}.",
                                 is_exact ? "exactly" : "at least", type.size, bytes),
                     "give all of it, with the padding that its type has in CUDA.");
}

void CudaShader::Launch::check_strides(Slot slot, const ArrayRef& array) const {
  const Type& type = type_of(slot);
  if (type.kind == Type::Kind::reference)
    refuse<ValueError>(slot, "is given a strided view.", "pass a contiguous copy.");
  const auto size = static_cast<std::int64_t>(type.size);
  std::vector<std::int64_t> told = told_integers();
  // As in `float rows[][64]`, the type itself may hold the pitch.
  if (type.record_size == 0 && size > array.element->size) told.push_back(size);
  if (const std::optional<Complaint> complaint = check_pitches(array, size, told))
    refuse<ValueError>(slot, complaint->problem, complaint->fix);
}

std::vector<std::int64_t> CudaShader::Launch::told_integers() const {
  std::vector<std::int64_t> told = shader_.source_.integers;
  for (const ShaderArgument& argument : arguments_) {
    const BoundData& data = argument.data();
    const BindingKey& key = argument.key();
    if (data.array || (data.type && !is_integer(*data.type))) continue;
    const bool is_parameter = key.group == 0 && key.binding >= 0 && key.binding < count_;
    const Type* type = is_parameter ? &program_.parameters[key.binding] : nullptr;
    if (type != nullptr && type->scalars.only() && is_float(*type->scalars.only())) continue;
    if (data.number) {
      told.push_back(static_cast<std::int64_t>(data.number->bits));
      continue;
    }
    const std::span<const std::byte> bytes = data.bytes();
    // A table of indices would hold almost any pitch by chance.
    constexpr std::size_t longest_list = 64;
    if (type != nullptr && bytes.size() > std::max<std::size_t>(type->size, longest_list)) continue;
    for (std::size_t at = 0; at + 4 <= bytes.size(); at += 4)
      told.push_back(static_cast<std::int64_t>(load_bits(&bytes[at], uint32)));
  }
  return told;
}

const Type& CudaShader::Launch::type_of(Slot slot) const {
  return slot < count_ ? program_.parameters[slot] : program_.variables[slot - count_].type;
}

std::string CudaShader::Launch::name_of(Slot slot) const {
  const std::string& spelling = type_of(slot).spelling;
  if (slot >= count_) {
    return fmt::format("the variable \"{}\"{}", program_.variables[slot - count_].name,
                       spelling.empty() ? "" : " (" + spelling + ")");
  }
  const std::vector<std::string> declared =
      declarations_of(shader_.source_, program_.compiler, program_.entry, count_);
  return describe_parameter(slot, declared.empty() ? spelling : declared[slot]);
}

void CudaShader::Launch::refuse_key(const BindingKey& key) const {
  if (key.name.empty()) {
    throw ValueError(fmt::format("{} has {} parameters, and so no {}.", shader_.describe(), count_,
                                 detail::describe(key)),
                     "number the bindings by the parameters' positions, from 0.");
  }
  std::vector<std::string> names;
  for (const Variable& variable : program_.variables) names.push_back(variable.name);
  throw ValueError(fmt::format("{} has no __constant__ or __device__ variable \"{}\".",
                               shader_.describe(), key.name),
                   names.empty()
                       ? "give parameters by their positions."
                       : fmt::format("give parameters by their positions, or use one of: {}.",
                                     fmt::join(names, ", ")));
}

}  // namespace lanewise::detail
