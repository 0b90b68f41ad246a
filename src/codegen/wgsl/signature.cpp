#include "codegen/wgsl/signature.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lanewise::detail::wgsl {
namespace {

/// The store for the allocation that holds `binding`, which is named after `first_binding`.
int bind_store(Signature& signature, int binding, int first_binding) {
  if (std::ranges::count(signature.bases, binding) == 0) signature.bases.push_back(binding);
  const auto found = std::ranges::find(signature.stores, first_binding, &Store::binding);
  if (found != signature.stores.end()) return static_cast<int>(found - signature.stores.begin());
  signature.stores.push_back(
      {.name = fmt::format("memory{}", first_binding), .binding = first_binding});
  return static_cast<int>(signature.stores.size()) - 1;
}

int add_store(Signature& signature, const ir::Program& program, int position) {
  const ir::Array& array = program.arrays[position];
  if (array.is_global()) {
    const int first = array.allocation < 0 ? position : array.allocation;
    return bind_store(signature, array.binding, program.arrays[first].binding);
  }
  const char* space = array.role == Role::shared ? "shared" : "local";
  signature.stores.push_back(
      {.name = fmt::format("{}{}", space, position), .role = array.role, .bytes = array.bytes()});
  return static_cast<int>(signature.stores.size()) - 1;
}

void note_access(Store& store, const ir::Array& array, const ir::Instr& instr) {
  const int field_bytes = size_of(array.element.fields[instr.field].type);
  const int bytes =
      field_bytes * (instr.op == Op::read_vector    ? static_cast<int>(instr.bits)
                     : instr.op == Op::write_vector ? static_cast<int>(instr.args.size()) - 1
                                                    : 1);
  const bool writes = ir::is_memory_write(instr.op);
  if (writes && store.is_bound()) store.role = Role::inout;
  if (store.role == Role::local) return;
  store.atomic |= instr.op == Op::update || (writes && bytes < 4);
  store.vectors |= bytes >= 16;
  const auto kind = static_cast<Atomic>(instr.bits);
  store.float_words |= instr.op == Op::update && instr.type == float32 && kind == Atomic::add;
  store.signed_words |=
      instr.op == Op::update && instr.type == int32 && (kind == Atomic::min || kind == Atomic::max);
}

int bind_for_report(Signature& signature, int binding) {
  const int store = bind_store(signature, binding, binding);
  signature.stores[store].role = Role::inout;
  return store;
}

}  // namespace

std::vector<std::string> Signature::word_names() const {
  std::vector<std::string> names = {"zero"};
  if (watches_loops) names.insert(names.end(), {"kernel_id", "report_slot"});
  for (std::size_t k = 0; k < uniforms.size(); ++k) {
    names.push_back(fmt::format("value{}", k));
    if (size_of(uniforms[k]) == 8) names.push_back(fmt::format("value{}_high", k));
  }
  for (const int binding : bases) names.push_back(fmt::format("base{}", binding));
  return names;
}

Signature plan_signature(const ir::Program& program, const Features& features) {
  Signature signature;
  signature.store_of.assign(program.arrays.size(), -1);
  for (const ir::Uniform& uniform : program.uniforms) signature.uniforms.push_back(uniform.type);
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    signature.watches_loops |= features.emulated && ir::is_loop(instr.op);
    if (!ir::is_access(instr.op)) return;
    int& store = signature.store_of[instr.array];
    if (store < 0) store = add_store(signature, program, instr.array);
    note_access(signature.stores[store], program.arrays[instr.array], instr);
  });
  if (signature.watches_loops) {
    signature.fault_claim = bind_for_report(signature, program.binding_of(ir::Hidden::fault_claim));
    signature.fault_record =
        bind_for_report(signature, program.binding_of(ir::Hidden::fault_record));
    signature.stores[signature.fault_claim].atomic = true;
  }
  for (Store& store : signature.stores) store.vectors &= !store.atomic;
  return signature;
}

std::string declare_words(const std::vector<std::string>& names, const Features& features,
                          const char* variable) {
  std::string text = "struct Launch {\n";
  for (const std::string& name : names) text += fmt::format("  {}: u32,\n", name);
  const bool pushed = is_pushed(names.size(), features);
  return fmt::format("{}}}\n{} {}: Launch;\n", text,
                     pushed ? "var<immediate>" : "@group(0) @binding(0) var<uniform>", variable);
}

}  // namespace lanewise::detail::wgsl
