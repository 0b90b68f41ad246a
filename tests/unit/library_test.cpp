// What a file may hold, and which of its machine code may be used.
#include <algorithm>
#include <set>

#include "io/file.hpp"
#include "io/library/archive.hpp"
#include "io/library/definition.hpp"
#include "io/library/library_state.hpp"
#include "io/library/vocabulary.hpp"
#include "runtime/device/device_state.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"
#include "version_1.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;
using namespace detail::io;
using File = lanewise::Library;

Archive first_version() {
  return read_archive({reinterpret_cast<const char*>(version_1().data()), version_1().size()},
                      "it");
}

File load(const Archive& archive, const LoadOptions& options = {}) {
  const std::string bytes = write_archive(archive);
  return File::load(std::as_bytes(std::span(bytes)), options);
}

/// Changes one definition of that file, whose checksum stays right.
void load_changed(std::string_view name, const std::function<void(ir::Program&)>& change) {
  Archive archive = first_version();
  archive.entries = {*std::ranges::find(archive.entries, name, &Archive::Entry::name)};
  Definition definition = read_definition(archive.entries[0].definition);
  change(definition.program);
  const std::string bytes = write_definition(definition);
  archive.entries[0].definition = bytes;
  load(archive);
}

ir::Instr& first(ir::Program& program, Op op) {
  return *std::ranges::find(program.instrs, op, &ir::Instr::op);
}

TEST(ExportedFiles, TheFirstVersionUsesEveryOperationAndIsWrittenAsItIsRead) {
  std::set<Op> used;
  for (const Archive::Entry& entry : first_version().entries) {
    const Definition definition = read_definition(entry.definition);
    for (const ir::Instr& instr : definition.program.instrs) used.insert(instr.op);
    EXPECT_TRUE(write_definition(definition) == entry.definition) << entry.name;
  }
  for (const OperationWord& each : operation_words())
    EXPECT_TRUE(used.contains(each.op)) << each.word;
  EXPECT_EQ(File::load(version_1()).stencils(), (std::vector<std::string>{"heat", "swirl"}));
}

#define EXPECT_REFUSED(name, change, words) \
  LANEWISE_EXPECT_ERROR(FileError, load_changed(name, [](ir::Program& p) { change; }), name, words)

TEST(ExportedFiles, AreRefusedIfTheirProgramsBreakWhatPassesRelyOn) {
  load_changed("saxpy", [](ir::Program&) {});
  EXPECT_REFUSED("saxpy", first(p, Op::load).array = 3, "the greatest is 2");
  EXPECT_REFUSED("saxpy", first(p, Op::load).array = 0, "wrong type");
  EXPECT_REFUSED("saxpy", first(p, Op::load).site = 0, "place of another");
  EXPECT_REFUSED("saxpy", first(p, Op::param).array = 1, "names no value");
  EXPECT_REFUSED("saxpy", first(p, Op::index).axis = 1, "names no axis");
  EXPECT_REFUSED("saxpy", p.arrays[2].role = Role::in, "writes a read-only array");
  EXPECT_REFUSED("saxpy", p.arrays[1].element.fields[0].offset = 4, "outside its struct");
  EXPECT_REFUSED("saxpy", p.parameter_count = 2, "does not suit its position");
  EXPECT_REFUSED("groups", p.cooperative = false, "do not work together");
  EXPECT_REFUSED("groups", p.arrays.back().shape = 1 << 30, "too large");
  EXPECT_REFUSED("groups", first(p, Op::barrier).op = Op::break_, "no statement to leave");
  EXPECT_REFUSED("control", first(p, Op::if_).field = 1 << 20, "more values than there are");
  EXPECT_REFUSED("control", p.sites[first(p, Op::print).site].text = "{", "format");
  EXPECT_REFUSED("product", first(p, Op::tile_product).field = 32, "different shapes");
  EXPECT_REFUSED("product", p.tiled = false, "tile");
  EXPECT_REFUSED("heat", p.instrs[first(p, Op::load).args[0]].bits = 0x7fffffff,
                 "constant offsets");
  EXPECT_REFUSED("heat", p.body.pop_back(), "stored exactly once");
}

TEST(ExportedFiles, AreRefusedIfTheirBlocksNestWithoutEnd) {
  Archive archive = first_version();
  archive.entries.resize(1);
  Definition definition = read_definition(archive.entries[0].definition);
  definition.program.body.clear();
  Writer out{write_definition(definition)};
  out.bytes.pop_back();
  for (int depth = 0; depth < 100'000; ++depth) out.bytes += std::string("\1\4loop\4bool\0\0", 13);
  archive.entries[0].definition = out.bytes;
  LANEWISE_EXPECT_ERROR(FileError, load(archive), "nest too deeply");
}

#ifdef __x86_64__
TEST(ExportedFiles, UseMachineCodeOnlyFromThisReleaseAndIfAllowed) {
  const ScratchFolder folder;
  const Kernel answer = [](Out<int> x) { x[index()] = index() + 4242; };
  export_kernels(folder.path + "/a.lwk", {{"answer", answer}}, {.targets = {"cpu:x86-64-v2"}});
  InputFile file(folder.path + "/a.lwk");
  const std::string bytes = file.read(file.bytes_left());
  Archive archive = read_archive(bytes, "it");

  // Damaged code shows whether it is used.
  std::string code(archive.sections[0].code);
  for (std::size_t at = 0; (at = code.find("\177ELF", at)) != code.npos;) code[at] = 'X';
  const Device cpu("cpu");
  const auto on_cpu = cpu.use();
  const auto is_loaded_by = [&](const File& library) {
    EXPECT_EQ(library.kernel("answer").run<int>(2), (std::vector{4242, 4243}));
    return !library.targets().empty();
  };
  const int compilations = cpu.state().code.compilations();
  EXPECT_TRUE(is_loaded_by(load(archive)));
  EXPECT_EQ(cpu.state().code.compilations(), compilations);
  EXPECT_FALSE(is_loaded_by(load(archive, {.machine_code = false})));
  archive.sections[0].code = code;
  EXPECT_TRUE(is_loaded_by(load(archive)));
  archive.release = "0.0.1+000000000000";
  archive.sections[0].code = "in another release's form";
  EXPECT_FALSE(is_loaded_by(load(archive)));
}
#endif

TEST(StoredCode, ServesOnlyLaunchesThatKnowWhatItAssumes) {
  const Facts usual{.parameters = {{}}, .proved = {3}, .spare_lanes = 4};
  const auto changed = [&](const std::function<void(Facts&)>& change) {
    Facts facts = usual;
    change(facts);
    return facts;
  };
  const Facts weaker[] = {changed([](Facts& facts) { facts.proved = {1}; }),
                          changed([](Facts& facts) { facts.wide_index = true; }),
                          changed([](Facts& facts) { facts.folded = true; }),
                          changed([](Facts& facts) { facts.rows = Rows::brief; }),
                          changed([](Facts& facts) { facts.spare_lanes = 2; }),
                          changed([](Facts& facts) { facts.parameters[0].aligned = false; }),
                          changed([](Facts& facts) { facts.parameters[0].contiguous = false; }),
                          changed([](Facts& facts) { facts.parameters[0].restricted = false; })};
  for (const Facts& facts : weaker)
    EXPECT_TRUE(is_implied(facts, usual) && !is_implied(usual, facts));
  const Facts stronger[] = {
      changed([](Facts& facts) { facts.known = {{Op::shape, 0, 0, 0, 5}}; }),
      changed([](Facts& facts) { facts.lane_order = 0; }),
      changed([](Facts& facts) { facts.parameters[0].crowded_span = 64; }),
      changed([](Facts& facts) { facts.parameters[0].tiles.fast = 1; }),
      changed([](Facts& facts) { facts.parameters[0].tiles.is_whole[1] = true; })};
  for (const Facts& facts : stronger)
    EXPECT_TRUE(is_implied(usual, facts) && !is_implied(facts, usual));
  const Facts others[] = {changed([](Facts& facts) { facts.counts = Counts::device_lanes; }),
                          changed([](Facts& facts) { facts.parameters[0].on_device = false; })};
  for (const Facts& facts : others)
    EXPECT_FALSE(is_implied(usual, facts) || is_implied(facts, usual));
  const Facts wider = changed([](Facts& facts) { facts.parameters[0].crowded_span = 128; });
  EXPECT_TRUE(is_implied(wider, stronger[2]) && !is_implied(stronger[2], wider));
}

}  // namespace
}  // namespace lanewise::tests
