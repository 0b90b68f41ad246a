// Whatever can fault runs only while some lane is in `mask_`, so scalar operations need no guard.
#include "codegen/llvm/body.hpp"

#include <algorithm>

#include "core/report.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

using ir::Instr;
using ir::Value;
using passes::Variation;

/// How a value is held.
struct Slot {
  Lanes lanes;      // Without names where a cell holds them.
  Cell value = {};  // For variables, counters and whatever crosses a barrier.
  Cell step = {};
  Reg mask = {};          // Of a variable: the lanes that declared it.
  std::size_t depth = 0;  // Of a variable: the loops around it.
};

/// A cell that has a copy for each vector of the group, in the scratch memory.
struct Kept {
  Value owner;
  Cell cell;
  std::int64_t offset;
  bool changes;
};

struct Loop {
  Value owner;
  bool masked;  // Whether its lanes can leave at different times.
  std::string next;
  std::string exit;
  Cell running = {};  // The lanes that have not left the loop.
  Cell active = {};   // Those that have not left this iteration either.
  Reg mask = {};      // `active`, as the body's outermost statements last saw it.
  int jumps = 0;      // Written so far.
  bool continues = false;
};

class BodyWriter : Context {
 public:
  BodyWriter(const Context& context, const Position& position, const Phases* phases)
      : Context(context),
        position_(position),
        phases_(phases),
        slots_(program.instrs.size()),
        mask_(position.mask) {}

  void run() {
    if (phases_ == nullptr) return write_block(program.body);
    const std::string dispatch = out.label();
    out.jump(dispatch);
    resumes_.push_back(out.label());
    out.start(resumes_.back());
    write_block(program.body);
    end_phase(0);
    out.start(dispatch);
    out.dispatch(phases_->current, resumes_);
    out.start(phase_end_);
  }

 private:
  Lanes lanes_of(Value value) {
    if (lifetimes.is_recomputed(value)) return settle(value, evaluate(value, program[value]));
    const Slot& slot = slots_[value];
    return {slot.value.pointer.empty() ? slot.lanes.value : out.get(slot.value),
            slot.step.pointer.empty() ? slot.lanes.step : out.get(slot.step)};
  }
  Reg reg_of(Value value) { return spread(out, lanes_of(value)); }
  /// The value of the lanes that are running, which all have the same one.
  Reg scalar(const Reg& reg) { return reg.vector ? out.extract(reg, out.first_lane(mask_)) : reg; }

  std::string address_of(const Kept& kept) {
    const std::int64_t bytes =
        std::int64_t{size_of(kept.cell.type)} * (kept.cell.vector ? out.lanes : 1);
    return out.advance(out.advance("%scratch", kept.offset), position_.vector, bytes);
  }

  /// A cell for `owner` that starts as `first`.
  Cell hold(Value owner, const Reg& first, bool changes) {
    Cell cell = out.cell(first.type, first.vector);
    out.set(cell, first);
    if (!lifetimes.crosses_barrier(owner)) return cell;
    const std::int64_t count = packing.vectors() * (first.vector ? out.lanes : 1);
    kept_.push_back({owner, cell, schedule.reserve(count * size_of(first.type)), changes});
    if (!changes) out.store(first, address_of(kept_.back()));
    return cell;
  }

  void define(Value value, const Lanes& lanes) {
    Slot& slot = slots_[value];
    slot.lanes = lanes;
    if (!lifetimes.crosses_barrier(value)) return;
    if (!lanes.value.is_constant()) slot.value = hold(value, lanes.value, false);
    if (!lanes.step.is_constant()) slot.step = hold(value, lanes.step, false);
  }

  void write_block(const ir::Block& block) {
    const std::string end = out.label();
    const std::size_t kept_outside = kept_.size();
    const Reg entered = mask_;
    for (const Value value : block) {
      const int jumps = jumps_so_far();
      out.split_if_long("%box");
      // Every lane reaches a barrier. No other mask is kept across one.
      if (lifetimes.holds_barrier(value)) mask_ = position_.mask;
      write_instr(value, program[value]);
      if (ir::is_jump(program[value].op)) break;
      if (jumps_so_far() == jumps || value == block.back()) continue;
      Loop& loop = loops_.back();
      const bool outermost = &block == &program[loop.owner].body;
      mask_ = outermost ? out.get(loop.active) : out.both(mask_, out.get(loop.active));
      if (outermost) loop.mask = mask_;
      out.leave_unless(out.any(mask_), end);
    }
    out.start(end);
    mask_ = entered;
    kept_.resize(kept_outside);
  }

  int jumps_so_far() const { return loops_.empty() ? 0 : loops_.back().jumps; }

  void write_instr(Value value, const Instr& instr) {
    switch (instr.op) {
      case Op::variable: return write_variable(value, instr);
      case Op::set: return write_set(instr);
      case Op::if_: return write_if(value, instr);
      case Op::for_:
      case Op::loop: return write_loop(value, instr);
      case Op::break_:
      case Op::continue_: return write_jump(instr.op);
      case Op::barrier: return write_barrier(value);
      case Op::write: return write(out, machine, locate(instr), reg_of(instr.args[2]));
      default: break;
    }
    if (!lifetimes.is_recomputed(value)) define(value, settle(value, evaluate(value, instr)));
  }

  /// Makes a value scalar if the analysis has found it uniform.
  Lanes settle(Value value, const Lanes& lanes) {
    return variations.is_uniform(value) && !lanes.is_uniform() ? Lanes{scalar(spread(out, lanes))}
                                                               : lanes;
  }

  Lanes evaluate(Value value, const Instr& instr) {
    switch (instr.op) {
      case Op::constant: return {constant(instr.type, instr.bits)};
      case Op::uniform: return {uniforms[instr.bits]};
      case Op::subgroup_size: return {integer(instr.type, machine.lanes())};
      case Op::index:
      case Op::local_index:
      case Op::group_index:
      case Op::subgroup_lane:
      case Op::subgroup_active: return position_.query(out, instr);
      case Op::get: return lanes_of(instr.args[0]);
      case Op::read: {
        // A bounds check must hold even for an index read from an uninitialised array.
        const Reg loaded = read(out, machine, locate(instr));
        return {program.arrays[instr.array].role == Role::local ? out.freeze(loaded) : loaded};
      }
      case Op::update: {
        const Reg operand = reg_of(instr.args[2]);
        const Reg expected = reg_of(instr.args[3]);
        return {update(out, locate(instr), static_cast<Atomic>(instr.bits), operand, expected,
                       lifetimes.is_used(value))};
      }
      case Op::shuffle: {
        const Reg source = reg_of(instr.args[0]);
        const auto known = patterns_.find(instr.args[1]);
        if (source.vector && known != patterns_.end() && !variations.is_uniform(value))
          return {shuffle(out, source, known->second)};
        return {shuffle(out, source, reg_of(instr.args[1]))};
      }
      case Op::ballot:
        if (instr.bits != 0) return {integer(instr.type, 0)};
        return {out.resize(out.bits(out.both(mask_, reg_of(instr.args[0]))), instr.type)};
      default: break;
    }
    if (!ir::is_evaluable(instr.op)) {
      internal_error(fmt::format("lowering left {} for the cpu", ir::info(instr.op).name));
    }
    std::vector<Lanes> args;
    args.reserve(instr.args.size());
    for (const Value arg : instr.args) args.push_back(lanes_of(arg));
    return compute(out, instr.op, instr.type, args, mask_);
  }

  Access locate(const Instr& instr) {
    const Lanes offset = lanes_of(instr.args[0]);
    return storage.locate(instr, position_, offset, mask_, reg_of(instr.args[1]));
  }

  /// `source` in the form that the cell of `variable` holds.
  Reg stored_form(Value variable, Value source) {
    const Lanes lanes = lanes_of(source);
    if (variations.of[variable] == Variation::varying) return out.splat(spread(out, lanes));
    if (variations.is_uniform(variable)) return scalar(spread(out, lanes));
    if (lanes.is_consecutive()) return lanes.value;
    return scalar(out.binary("sub", spread(out, lanes), out.iota(lanes.value.type)));
  }

  void write_variable(Value value, const Instr& instr) {
    Slot& slot = slots_[value];
    slot = {.lanes = {},
            .value = hold(value, stored_form(value, instr.args[0]), true),
            .mask = mask_,
            .depth = loops_.size()};
    if (variations.of[value] == Variation::consecutive) slot.lanes.step = integer(instr.type, 1);
  }

  /// Whether a lane that is not running may yet read `variable`.
  bool has_idle_readers(Value variable) const {
    const Slot& slot = slots_[variable];
    if (mask_.name == slot.mask.name) return false;
    if (loops_.size() != slot.depth + 1) return true;
    const Loop& loop = loops_.back();
    return mask_.name != loop.mask.name || loop.continues ||
           lifetimes.outlives(variable, loop.owner);
  }

  void write_set(const Instr& instr) {
    const Cell& cell = slots_[instr.args[0]].value;
    const Reg next = stored_form(instr.args[0], instr.args[1]);
    out.set(cell, cell.vector && has_idle_readers(instr.args[0])
                      ? out.select(mask_, next, out.get(cell))
                      : next);
  }

  /// Whether a block is short, and does no harm if it runs with an empty mask.
  bool is_cheaper_than_branch(const ir::Block& block) const {
    constexpr int longest = 8;
    int length = 0;
    return std::ranges::all_of(block, [&](Value value) {
      const Op op = program[value].op;
      if (op == Op::constant || op == Op::uniform || op == Op::get) return true;
      if (++length > longest || op == Op::div || op == Op::rem || op == Op::sqrt) return false;
      return ir::is_arithmetic(op) || op == Op::set || (ir::is_jump(op) && loops_.back().masked);
    });
  }

  void write_if(Value value, const Instr& instr) {
    const Reg condition = reg_of(instr.args[0]);
    if (!condition.vector || lifetimes.holds_barrier(value)) {
      return out.if_(
          scalar(condition), [&] { write_block(instr.body); },
          [&] { write_block(instr.else_body); });
    }
    const Reg outer = mask_;
    const auto write_arm = [&](const ir::Block& block, const Reg& taken) {
      if (block.empty()) return;
      mask_ = out.both(outer, taken);
      out.if_(is_cheaper_than_branch(block) ? every_lane() : out.any(mask_),
              [&] { write_block(block); });
    };
    write_arm(instr.body, condition);
    if (!instr.else_body.empty()) write_arm(instr.else_body, out.negate(condition));
    mask_ = outer;
  }

  void write_jump(Op op) {
    Loop& loop = loops_.back();
    if (!loop.masked) return out.jump(op == Op::break_ ? loop.exit : loop.next);
    const Reg staying = out.negate(mask_);
    out.set(loop.active, out.both(out.get(loop.active), staying));
    if (op == Op::break_) out.set(loop.running, out.both(out.get(loop.running), staying));
    loop.continues = loop.continues || op == Op::continue_;
    ++loop.jumps;
  }

  void write_loop(Value value, const Instr& instr) {
    const std::size_t kept_outside = kept_.size();
    Slot& counter = slots_[value];
    if (instr.op == Op::for_) {
      const Lanes begin = lanes_of(instr.args[0]);
      counter = {.lanes = {{}, begin.step}, .value = hold(value, begin.value, true)};
      if (!begin.step.is_constant()) counter.step = hold(value, begin.step, false);
    }
    const Reg outer = mask_;
    const std::string top = out.label();
    Loop loop{value, variations.splits[value], out.label(), out.label()};
    if (loop.masked) {
      loop.running = out.cell(bool_, true);
      loop.active = out.cell(bool_, true);
      out.set(loop.running, mask_);
    }
    out.start(top);
    if (loop.masked) mask_ = out.get(loop.running);
    if (instr.op == Op::for_) {
      const Reg count = reg_of(value);
      const Reg inside =
          out.compare(is_signed(instr.type) ? "slt" : "ult", count, reg_of(instr.args[1]));
      if (loop.masked && inside.vector) {
        mask_ = out.both(mask_, inside);
      } else {
        out.leave_unless(scalar(inside), loop.exit);
      }
    }
    if (loop.masked) {
      out.leave_unless(out.any(mask_), loop.exit);
      out.set(loop.running, mask_);
      out.set(loop.active, mask_);
    }
    loop.mask = mask_;
    loops_.push_back(loop);
    write_block(instr.body);
    loops_.pop_back();
    out.start(loop.next);
    if (instr.op == Op::for_) {
      out.set(counter.value, out.binary("add", out.get(counter.value), integer(instr.type, 1)));
    }
    out.jump(top);
    out.start(loop.exit);
    mask_ = outer;
    kept_.resize(kept_outside);
  }

  void end_phase(std::size_t next) {
    out.set(phases_->next, constant(int32, next));
    out.jump(phase_end_);
  }

  void write_barrier(Value barrier) {
    for (const Kept& kept : kept_) {
      if (kept.changes && lifetimes.outlives(kept.owner, barrier))
        out.store(out.get(kept.cell), address_of(kept));
    }
    end_phase(resumes_.size());
    resumes_.push_back(out.label());
    out.start(resumes_.back());
    for (const Kept& kept : kept_) {
      if (!lifetimes.outlives(kept.owner, barrier)) continue;
      out.set(kept.cell, out.load(kept.cell.type, kept.cell.vector, address_of(kept)));
    }
    for (const Loop& loop : loops_) {
      if (!loop.masked) continue;
      out.set(loop.running, mask_);
      out.set(loop.active, mask_);
    }
  }

  const Position& position_;
  const Phases* phases_;
  std::vector<Slot> slots_;
  const Patterns patterns_ = find_patterns(program, out.lanes);
  std::vector<Kept> kept_;  // Those that are in scope.
  std::vector<Loop> loops_;
  std::vector<std::string> resumes_;
  const std::string phase_end_ = out.label();
  Reg mask_;
};

}  // namespace

void write_body(const Context& context, const Position& position, const Phases* phases) {
  BodyWriter(context, position, phases).run();
}

}  // namespace lanewise::detail::llvm_ir
