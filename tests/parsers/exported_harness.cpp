// The input is what follows the header of an exported file, or one definition from it. Whatever is
// accepted must also pass through every pass without an internal error.
#include <fstream>
#include <iterator>

#include "core/hash.hpp"
#include "io/library/archive.hpp"
#include "io/library/definition.hpp"
#include "io/library/vocabulary.hpp"
#include "parsers/harness.hpp"
#include "passes/convergence.hpp"
#include "passes/drop_slope_marks.hpp"
#include "passes/lower.hpp"
#include "passes/termination.hpp"
#include "passes/tiles/sides.hpp"

namespace parsers {
namespace {

using namespace lanewise::detail;

/// A kernel's state does the same when it is made, and at its first launch.
void lower_everywhere(const ir::Program& marked, bool is_gpu) {
  const ir::Program program = passes::drop_slope_marks(marked);
  const ir::Program prepared = passes::prepare(program);
  passes::require_single_values(prepared);
  passes::require_convergence(prepared);
  passes::require_termination(prepared);
  Facts facts{.parameters = {}, .proved = std::vector<std::uint8_t>(program.sites.size())};
  for (int k = 0; k < program.parameter_count; ++k)
    facts.parameters.push_back({program.arrays[k].role != Role::value, true, false});
  facts.folded = is_gpu && program.rank > 3;
  if (program.group.size() > 1024) return;
  passes::lower(program, facts, {.placement = is_gpu ? Placement::hardware : Placement::native});
}

bool check_definition(std::string_view bytes) try {
  const io::Definition definition = io::read_definition(bytes);
  io::require_sound(definition);
  const std::string again = io::write_definition(definition);
  require(io::write_definition(io::read_definition(again)) == again,
          "a definition is read as it was written");
  return definition.is_stencil ||
         accepts([&] { lower_everywhere(definition.program, hash_of(bytes).low % 2 == 0); });
} catch (const io::Malformed&) {
  return false;
}

bool check_exported(std::string_view input) {
  const std::string file = io::with_header(input);
  io::Archive archive;
  if (!accepts([&] { archive = io::read_archive(file, "the input"); }))
    return check_definition(input);
  return std::ranges::all_of(archive.entries, check_definition, &io::Archive::Entry::definition);
}

std::vector<std::string> exported_seeds() {
  std::ifstream stream(LANEWISE_TESTS "/exported/version_1.lwk", std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  io::Archive archive = io::read_archive(file, "the seed");
  std::vector<std::string> seeds;
  for (const io::Archive::Entry& entry : archive.entries) {
    if (entry.definition.size() < 3000) seeds.emplace_back(entry.definition);
  }
  archive.entries.resize(1);
  archive.sections = {{"cpu:x86-64-v2", "code"}};
  seeds.push_back(io::write_archive(archive).substr(io::header_bytes));
  return seeds;
}

}  // namespace

void change_definition(std::string& input, std::minstd_rand& random) try {
  io::Definition definition = io::read_definition(input);
  ir::Program& program = definition.program;
  if (program.body.empty() || program.arrays.empty()) return;
  const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
  const auto value = static_cast<ir::Value>(below(program.instrs.size()));
  ir::Instr& instr = program.instrs[value];
  const ir::Instr other = program.instrs[below(program.instrs.size())];
  ir::Block& block = !instr.body.empty() ? instr.body : program.body;
  constexpr Bits edges[] = {0, 1, 2, 3, 31, 64, 0x7fffffff, 0x80000000, ~Bits{0}};
  switch (below(12)) {
    case 0: instr.op = io::operation_words()[below(io::operation_words().size())].op; break;
    case 1: instr.type = static_cast<lanewise::DType>(below(scalar_count)); break;
    case 2: instr.bits = edges[below(std::size(edges))]; break;
    case 3: instr.axis = below(2) == 0 ? below(256) : other.axis; break;
    case 4: instr.field = 1 << below(8) >> 1; break;
    case 5: std::tie(instr.array, instr.site) = std::tie(other.array, other.site); break;
    case 6: block.erase(block.begin() + below(block.size())); break;
    case 7: std::swap(block[below(block.size())], block[below(block.size())]); break;
    case 8:
      instr = {other.op,   other.type, other.args, other.array, other.field,
               other.axis, other.bits, other.site, instr.body,  instr.else_body};
      break;
    case 9: instr.args.resize(below(4), below(value + 1)); break;
    default:
      if (!instr.args.empty()) instr.args[below(instr.args.size())] = below(value + 1);
  }
  input = io::write_definition(definition);
} catch (const io::Malformed&) {  // NOLINT(bugprone-empty-catch): it stays as it was.
}

const Harness exported = {"exported", check_exported, exported_seeds, 11};

}  // namespace parsers
