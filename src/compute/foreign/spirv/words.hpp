// The parts of SPIR-V's encoding that Lanewise reads.
#pragma once

#include <cstdint>
#include <span>

namespace lanewise::detail::foreign::spirv {

using Word = std::uint32_t;
using Words = std::span<const Word>;

// The numbers are those of the SPIR-V specification.
enum Opcode : Word {
  op_name = 5,
  op_entry_point = 15,
  op_type_bool = 20,
  op_type_int = 21,
  op_type_float = 22,
  op_type_vector = 23,
  op_type_matrix = 24,
  op_type_array = 28,
  op_type_runtime_array = 29,
  op_type_struct = 30,
  op_type_pointer = 32,
  op_type_function = 33,
  op_constant = 43,
  op_spec_constant = 50,
  op_function = 54,
  op_function_end = 56,
  op_function_call = 57,
  op_variable = 59,
  op_load = 61,
  op_store = 62,
  op_copy_memory = 63,
  op_access_chain = 65,
  op_in_bounds_access_chain = 66,
  op_array_length = 68,
  op_decorate = 71,
  op_member_decorate = 72,
  op_group_decorate = 74,
  op_copy_object = 83,
  op_atomic_load = 227,
  op_atomic_store = 228,
  op_atomic_xor = 242,
};
enum Decoration : Word {
  spec_id = 1,
  buffer_block = 3,
  array_stride = 6,
  non_writable = 24,
  non_readable = 25,
  binding = 33,
  descriptor_set = 34,
  offset = 35
};
enum StorageClass : Word {
  uniform_constant = 0,
  uniform = 2,
  workgroup = 4,
  push_constant = 9,
  storage_buffer = 12
};
inline constexpr Word compute_model = 5;
inline constexpr std::size_t header_words = 5;

}  // namespace lanewise::detail::foreign::spirv
