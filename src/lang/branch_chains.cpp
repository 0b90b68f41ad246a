// Records `else_if` and `switch_`, as branches that each lie in the else arm of the one before.
//
// C++ evaluates `if_(a, f).else_if(b, g)` from left to right, so `b` is recorded just after the
// first branch has ended. It is then moved into that branch's else arm:
//
//   if a { f }                 if a { f } else {
//   b = ...          becomes     b = ...
//                                if b { g }
//                              }
#include <algorithm>

#include "core/report.hpp"
#include "lanewise/lang/control.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

[[noreturn]] void refuse_broken_chain(Recorder& recorder) {
  recorder.fail(recorder.last_site(), "an else_if, an else_ or a case_ is apart from its chain.",
                "write the whole of lw::if_(...).else_if(...).else_(...) or of "
                "lw::switch_(...).case_(...) as one statement.");
}

/// Opens the else arms of the chain's first `count` branches, and moves there what was recorded
/// after the chain. Gives the next branch of the chain, if there is one.
ir::Value enter(Recorder& recorder, const Chain& chain, int count) {
  ir::Value branch = chain.first.variable;
  if (count == 0) return branch;
  const ir::Block moved = recorder.take_since(branch + 1);
  for (int k = 0; k < count; ++k) {
    const ir::Block& around = recorder.builder.current_block();
    if (around.empty() || around.back() != branch) refuse_broken_chain(recorder);
    recorder.open(branch, true);
    const ir::Block& arm = recorder.builder.current_block();
    if (arm.empty() != (k == chain.length - 1)) refuse_broken_chain(recorder);
    branch = arm.empty() ? ir::no_value : arm.back();
  }
  for (const ir::Value value : moved) {
    recorder.builder.current_block().push_back(value);
    recorder.adopt(value);
  }
  return branch;
}

/// The first `break_` in `block` that no loop inside it takes.
const ir::Instr* find_break(const ir::Program& program, const ir::Block& block) {
  for (const ir::Value value : block) {
    const ir::Instr& instr = program[value];
    if (instr.op == Op::break_) return &instr;
    if (instr.op != Op::if_) continue;
    for (const ir::Block* arm : {&instr.body, &instr.else_body}) {
      if (const ir::Instr* found = find_break(program, *arm)) return found;
    }
  }
  return nullptr;
}

}  // namespace

Handle Chain::begin_branch(const Operand& condition, Location where) {
  enter(Recorder::current(), *this, length);
  const Handle branch = begin_if(condition, where);
  if (length++ == 0) first = branch;
  return branch;
}

void Chain::begin_otherwise() const { begin_else({enter(Recorder::current(), *this, length - 1)}); }

void Chain::end_arm() const {
  for (int k = 0; k < length; ++k) end_block();
}

Cases::Cases(Handle value, Location where) : where_(where) {
  Recorder& recorder = Recorder::current();
  const ir::Expr chosen = recorder.read(value);
  if (is_float(chosen.type())) {
    recorder.fail(recorder.site(where), "lw::switch_ is given a float.",
                  "use lw::cast, or lw::if_ and else_if.");
  }
  value_ = recorder.hold(chosen);
}

void Cases::begin_case(const Number* labels, std::size_t count) {
  Recorder& recorder = Recorder::current();
  const ir::Expr value = recorder.read(value_);
  ir::Expr matches = recorder.builder.boolean(false);
  for (std::size_t k = 0; k < count; ++k) {
    if (!fits(labels[k], value.type())) {
      recorder.fail(recorder.site(where_),
                    fmt::format("lw::switch_ has the case {}, which its {} can never be.",
                                to_string(labels[k]), lanewise::to_string(value.type())),
                    "remove the case, or switch on a wider type.");
    }
    if (std::ranges::count(seen_, labels[k].bits) != 0) {
      recorder.fail(recorder.site(where_),
                    fmt::format("lw::switch_ has the case {} twice.", to_string(labels[k])),
                    "keep one of them.");
    }
    seen_.push_back(labels[k].bits);
    const ir::Expr is_equal = value == value.like(labels[k]);
    matches = k == 0 ? is_equal : recorder.builder.apply(Op::logical_or, {matches, is_equal});
  }
  chain_.begin_branch(recorder.hold(matches), where_);
}

void Cases::begin_default() {
  if (chain_.length != 0) {
    chain_.begin_otherwise();
  } else {
    chain_.begin_branch(Number(true), where_);
  }
}

void Cases::end_case() const {
  Recorder& recorder = Recorder::current();
  // In C++ it would leave the switch, but here it would leave the loop around that.
  if (const ir::Instr* jump =
          find_break(recorder.builder.program(), recorder.builder.current_block())) {
    recorder.fail(jump->site, "lw::break_ is in a case of lw::switch_.",
                  "remove it, since a case never falls through; to leave a loop, choose with "
                  "lw::if_ and else_if.");
  }
  chain_.end_arm();
}

}  // namespace lanewise::detail
