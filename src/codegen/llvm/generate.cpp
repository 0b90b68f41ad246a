#include "codegen/llvm/generate.hpp"

#include <array>
#include <bit>

#include "codegen/llvm/calls.hpp"
#include "codegen/llvm/scalar_code.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

/// In a longer kernel the mask costs little, and a second copy much compile time.
constexpr std::int64_t peel_limit = 300;

void write_group(Context& context, const Position& group) {
  Writer& out = context.out;
  const auto write_vectors = [&](const Phases* phases) {
    visit_vectors(out, context.packing, group,
                  [&](const Position& position) { write_body(context, position, phases); });
  };
  if (!context.program.contains(Op::barrier)) return write_vectors(nullptr);
  const Reg zero = integer(int32, 0);
  const Cell next = out.cell(int32, false);
  const std::string again = out.label();
  out.set(next, zero);
  out.start(again);
  const Phases phases{out.get(next), next};
  write_vectors(&phases);
  out.leave_unless(out.compare("eq", out.get(next), zero), again);
}

/// The exported function, which passes each array as a parameter, since only those can be
/// `noalias`; and the start of the function that it calls.
std::string entry_text(const ir::Program& program) {
  std::string loads;
  for (std::size_t k = 0; k < program.arrays.size(); ++k) {
    const ir::Array& array = program.arrays[k];
    if (array.binding < 0) continue;
    loads += fmt::format(
        "  %p{0} = getelementptr ptr, ptr %bindings, i32 {1}\n  %a{0} = load ptr, ptr %p{0}\n", k,
        array.binding);
  }
  return fmt::format(
      "define void @{0}(ptr %bindings, ptr %uniforms, ptr %box, ptr %scratch) #0 {{\n"
      "{1}  call void @run({2})\n  ret void\n}}\n\n"
      "define internal void @run({2}) #0 {{\n",
      function_symbol, loads, common_parameters(program));
}

std::string launch_info_text(const LaunchInfo& launch_info) {
  const auto words = std::bit_cast<std::array<std::int64_t, sizeof(LaunchInfo) / 8>>(launch_info);
  std::string list;
  for (const std::int64_t word : words)
    list += fmt::format("{}i64 {}", list.empty() ? "" : ", ", word);
  return fmt::format("@{} = constant [{} x i64] [{}], align 8\n\n", launch_info_symbol,
                     words.size(), list);
}

std::string module_text(ir::Program program, const Machine& machine) {
  Packing packing(program, machine);
  // Its vectors ignore the stated group, so the analyses must not rely on that either.
  if (!packing.grouped) program.group = packing.group = {};
  program = choose_scalar_code(program, machine, packing);
  LaunchInfo launch_info{
      .rank = packing.rank, .lanes = packing.lanes, .grouped = packing.grouped ? 1 : 0};
  launch_info.size = program.count_operations();
  launch_info.loops = program.contains(Op::for_) || program.contains(Op::loop) ? 1 : 0;

  Writer out(packing.lanes, machine.mistakes_choices());
  const passes::Variations variations = passes::analyse_variation(
      program, packing.rows ? passes::Neighbours::row : passes::Neighbours::subgroup);
  const ir::Joins joins(program);
  const passes::Variations alone{std::vector(joins.size(), passes::Variation::uniform),
                                 std::vector<bool>(joins.size()), std::vector<bool>(joins.size())};
  const Lifetimes lifetimes(program);
  Storage storage(out, program, packing, launch_info);
  std::set<std::string> written;
  Context context({program, joins, machine, packing, variations, alone, lifetimes, storage,
                   launch_info, written},
                  out, program.body);
  start_private_copies(out, program, storage);
  if (packing.grouped) {
    visit_groups(out, packing, [&](const Position& group) { write_group(context, group); });
  } else {
    visit_rows(out, packing, launch_info.size <= peel_limit,
               [&](const Position& position) { write_body(context, position, nullptr); });
  }
  context.tallies.finish();
  finish_private_copies(out, program, storage);
  return launch_info_text(launch_info) + entry_text(program) + out.blocks() + "  ret void\n}\n\n" +
         out.declarations() +
         fmt::format(
             "attributes #0 = {{ nounwind \"min-legal-vector-width\"=\"{0}\" "
             "\"prefer-vector-width\"=\"{0}\" }}\n",
             8 * machine.register_bytes());
}

}  // namespace

std::string generate(const ir::Program& program, const Machine& machine) {
  constexpr std::size_t stack_bytes = 2 << 20;  // Each nested block takes a few KiB.
  std::string text;
  with_stack(stack_bytes, [&] { text = module_text(program, machine); });
  return text;
}

}  // namespace lanewise::detail::llvm_ir
