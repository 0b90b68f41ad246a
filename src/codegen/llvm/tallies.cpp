#include "codegen/llvm/tallies.hpp"

#include <set>

#include "ir/evaluate.hpp"
#include "passes/atomics.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

using ir::Instr;

Reg neutral(const Instr& update) { return constant(update.type, passes::neutral_for(update).bits); }

Reg matters(Writer& out, const Instr& update, const Reg& value) {
  const DType word = unsigned_of_size(size_of(update.type));
  return out.compare("ne", out.convert("bitcast", value, word),
                     constant(word, passes::neutral_for(update).bits));
}

Reg combine(Writer& out, const Instr& update, const Reg& a, const Reg& b) {
  const Op op = ir::combining_op(static_cast<Atomic>(update.bits));
  return compute(out, op, update.type, {{a}, {b}}, every_lane()).value;
}

/// Calls `body(update, access)` for each element of each field that has a private copy.
template <class Body>
void each_private_element(Writer& out, const ir::Program& program, Storage& storage,
                          const Body& body) {
  std::set<std::pair<int, int>> fields;
  program.walk(program.body, [&](ir::Value, const Instr& instr) {
    const int count = instr.op == Op::update ? program.arrays[instr.array].private_elements : 0;
    if (count == 0 || !fields.emplace(instr.array, instr.field).second) return;
    out.for_(integer(int32, 0), integer(int32, count), 1, [&](const Reg& offset) {
      const Access own = storage.locate(out, instr, {}, {offset}, every_lane(), every_lane());
      body(instr, offset, out.advance(own.base, offset, own.stride));
    });
  });
}

}  // namespace

Tallies::Tallies(Writer& out, const ir::Program& program, const ir::Block& block, Storage& storage)
    : out_(out), program_(program), storage_(storage) {
  for (const ir::Value statement : block) {
    if (program[statement].op == Op::function) continue;
    program.walk(statement, [&](ir::Value value, const Instr& instr) {
      if (passes::meeting_of(instr) == passes::Meeting::never ||
          tallies_.size() == passes::most_tallies)
        return;
      const Tally tally{out.cell(program[instr.args[0]].type, false),
                        out.cell(instr.type, out.lanes > 1)};
      out.set(tally.offset, integer(tally.offset.type, 0));
      out.set(tally.parts, neutral(instr));
      tallies_[value] = tally;
    });
  }
}

bool Tallies::take(ir::Value atomic, const Lanes& offset, const Reg& mask, const Reg& value) {
  const auto found = tallies_.find(atomic);
  if (found == tallies_.end() || !offset.is_uniform()) return false;
  const Instr& instr = program_[atomic];
  const Tally& tally = found->second;
  out_.if_(
      out_.compare("ne", offset.value, out_.get(tally.offset)), [&] { flush(instr, tally); }, {},
      Odds::rare);
  out_.set(tally.offset, offset.value);
  const Reg term = out_.select(mask, value, neutral(instr));
  out_.set(tally.parts, combine(out_, instr, out_.get(tally.parts), term));
  return true;
}

void Tallies::flush(const Instr& instr, const Tally& tally) {
  Reg parts = out_.get(tally.parts);
  for (int distance = out_.lanes / 2; distance > 0; distance /= 2) {
    Pattern partners(out_.lanes);
    for (int lane = 0; lane < out_.lanes; ++lane) partners[lane] = lane ^ distance;
    parts = combine(out_, instr, parts, shuffle(out_, parts, partners));
  }
  const Reg total = out_.extract(parts, integer(int32, 0));
  const Lanes offset{out_.get(tally.offset)};
  update_once(out_,
              storage_.locate(out_, instr, {}, offset, every_lane(), matters(out_, instr, total)),
              static_cast<Atomic>(instr.bits), total);
  out_.set(tally.parts, neutral(instr));
}

void Tallies::finish() {
  for (const auto& [value, tally] : tallies_) flush(program_[value], tally);
}

void start_private_copies(Writer& out, const ir::Program& program, Storage& storage) {
  each_private_element(out, program, storage,
                       [&](const Instr& update, const Reg&, const std::string& pointer) {
                         out.store(neutral(update), pointer);
                       });
}

void finish_private_copies(Writer& out, const ir::Program& program, Storage& storage) {
  each_private_element(
      out, program, storage,
      [&](const Instr& update, const Reg& offset, const std::string& pointer) {
        const Reg total = out.load(update.type, false, pointer);
        update_once(out, storage.locate_global(out, update, {offset}, matters(out, update, total)),
                    static_cast<Atomic>(update.bits), total);
      });
}

}  // namespace lanewise::detail::llvm_ir
