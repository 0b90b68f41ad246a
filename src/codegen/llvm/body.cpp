// Whatever can fault runs only while some lane is in `mask_`, so scalar operations need no guard.
#include "codegen/llvm/body.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "codegen/llvm/calls.hpp"
#include "core/report.hpp"
#include "passes/alignment.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

using ir::Instr;
using ir::Value;
using passes::Variation;

/// How a value is held.
struct Slot {
  Lanes lanes;      // Without names where a cell holds them.
  Cell value = {};  // For joins, counters and whatever crosses a barrier.
  Cell step = {};
  Value first = ir::no_value;  // Of an `if_`'s join: the value that its cell starts with.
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
  int jumps = 0;      // Written so far.
  bool continues = false;
};

class BodyWriter : Module {
 public:
  BodyWriter(Context& context, const Position& position, const Phases* phases)
      : Module(context),
        context_(context),
        out(context.out),
        variations(context.variations),
        position_(position),
        phases_(phases),
        slots_(joins.size()),
        mask_(position.mask) {}

  std::vector<Reg> run_function(Value function, const std::vector<Reg>& arguments) {
    for (std::size_t k = 0; k < arguments.size(); ++k)
      slots_[joins.first_of(function) + k].lanes = {arguments[k]};
    write_block(program[function].body);
    std::vector<Reg> results;
    for (const Value result : program.yielded(program[function].body))
      results.push_back(out.lanes == 1 ? reg_of(result) : out.splat(reg_of(result)));
    return results;
  }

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
    if (!joins.is_join(value) && lifetimes.is_recomputed(value))
      return settle(value, evaluate(value, program[value]));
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
    kept_.push_back({owner, cell, launch_info.reserve(count * size_of(first.type)), changes});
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
    for (const Value& value : block) {
      const int jumps = jumps_so_far();
      out.split_if_long("%box");
      // Every lane reaches a barrier. No other mask is kept across one.
      if (lifetimes.holds_barrier(value)) mask_ = position_.mask;
      if (program[value].op == Op::write) {
        write_memory(program[value], {&value + 1, block.data() + block.size()});
      } else {
        write_instr(value, program[value]);
      }
      if (ir::is_jump(program[value].op)) break;
      if (jumps_so_far() == jumps || value == block.back()) continue;
      Loop& loop = loops_.back();
      const bool outermost = &block == &program[loop.owner].body;
      mask_ = outermost ? out.get(loop.active) : out.both(mask_, out.get(loop.active));
      out.leave_unless(out.any(mask_), end);
    }
    out.start(end);
    mask_ = entered;
    kept_.resize(kept_outside);
  }

  int jumps_so_far() const { return loops_.empty() ? 0 : loops_.back().jumps; }

  void write_instr(Value value, const Instr& instr) {
    switch (instr.op) {
      case Op::function: return;
      case Op::call: return write_call(value, instr);
      case Op::update_vector: {
        std::vector<Reg> terms;
        for (const Value term : std::span(instr.args).subspan(2)) terms.push_back(reg_of(term));
        return add_neighbours(out, locate(instr), terms);
      }
      case Op::yield: return pass_on(value, instr);
      case Op::if_: return write_if(value, instr);
      case Op::for_:
      case Op::loop: return write_loop(value, instr);
      case Op::break_:
      case Op::continue_: pass_on(value, instr); return write_jump(instr.op);
      case Op::barrier: return write_barrier(value);
      default: break;
    }
    if (!lifetimes.is_recomputed(value)) define(value, settle(value, evaluate(value, instr)));
  }

  /// Whether the next effect is a write of the element after this one's.
  bool starts_a_pair(const Instr& first, std::span<const Value> later) const {
    const auto next =
        std::ranges::find_if(later, [&](Value value) { return !ir::is_pure(program[value].op); });
    if (next == later.end() || program[*next].op != Op::write) return false;
    const Instr& second = program[*next];
    const passes::SplitOffset low = passes::split_offset(program, first.args[0]),
                              high = passes::split_offset(program, second.args[0]);
    return second.array == first.array && second.field == first.field &&
           second.args[1] == first.args[1] && high.base == low.base &&
           high.constant == low.constant + 1;
  }

  /// The parts of complex numbers are written together, as whole vectors.
  void write_memory(const Instr& instr, std::span<const Value> later) {
    const Access access = locate(instr);
    const Reg value = reg_of(instr.args[2]);
    if (const auto first = std::exchange(first_of_pair_, std::nullopt))
      return write_pairs(out, machine, first->first, first->second, access, value);
    if (!is_alternating(access) || !starts_a_pair(instr, later))
      return write(out, machine, access, value);
    first_of_pair_ = {access, value};
  }

  /// Makes a value scalar if the analysis has found it uniform.
  Lanes settle(Value value, const Lanes& lanes) {
    return variations.is_uniform(value) && !lanes.is_uniform() ? Lanes{scalar(spread(out, lanes))}
                                                               : lanes;
  }

  Lanes evaluate(Value value, const Instr& instr) {
    switch (instr.op) {
      case Op::constant: return {constant(instr.type, instr.bits)};
      case Op::uniform: return {context_.uniforms[instr.bits]};
      case Op::subgroup_size: return {integer(instr.type, machine.lanes())};
      case Op::index:
      case Op::local_index:
      case Op::group_index:
      case Op::subgroup_lane:
      case Op::subgroup_active: return position_.query(out, instr);
      case Op::argument:
      case Op::result: return lanes_of(joins.read_by(value));
      case Op::read: {
        // A bounds check must hold even for an index read from an uninitialised array.
        const Reg loaded = read(out, machine, locate(instr));
        return {program.arrays[instr.array].role == Role::local ? out.freeze(loaded) : loaded};
      }
      case Op::update: {
        const Reg operand = reg_of(instr.args[2]);
        const Reg expected = reg_of(instr.args[3]);
        const Reg enabled = out.both(mask_, reg_of(instr.args[1]));
        if (context_.tallies.take(value, lanes_of(instr.args[0]), enabled, operand))
          return {operand};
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
    return storage.locate(out, instr, position_, offset, mask_, reg_of(instr.args[1]));
  }

  void write_call(Value value, const Instr& instr) {
    std::vector<Reg> arguments;
    for (const Value operand : std::span(instr.args).subspan(1))
      arguments.push_back(reg_of(operand));
    Value join = joins.fed_by(value) + instr.passed_count();
    for (const Reg& result :
         llvm_ir::write_call(context_, instr.args[0], mask_, std::move(arguments)))
      slots_[join++].lanes = {result};
  }

  /// `source` in the form that the cell of `join` holds.
  Reg stored_form(Value join, Value source) {
    const Lanes lanes = lanes_of(source);
    if (variations.of[join] == Variation::varying) return out.splat(spread(out, lanes));
    if (variations.is_uniform(join)) return scalar(spread(out, lanes));
    if (lanes.is_consecutive()) return lanes.value;
    return scalar(out.binary("sub", spread(out, lanes), out.iota(lanes.value.type)));
  }

  /// A join's cell is read straight after it is set, so none has to be kept across a barrier.
  void declare_joins(Value owner, const Instr& instr) {
    for (int k = 0; k < instr.result_count(); ++k) {
      const Value join = joins.first_of(owner) + k;
      const ir::Join& known = joins[join];
      Slot& slot = slots_[join] = {
          .lanes = {}, .value = out.cell(known.type, variations.of[join] == Variation::varying)};
      if (variations.of[join] == Variation::consecutive) slot.lanes.step = integer(known.type, 1);
      // An arm that passes on what was there before then has nothing to do.
      const auto early =
          std::ranges::find_if(known.sources, [&](Value source) { return source < owner; });
      if (early != known.sources.end()) slot.first = *early;
      out.set(slot.value,
              slot.first != ir::no_value ? stored_form(join, slot.first) : constant(known.type, 0));
    }
  }

  /// Whether the cell of `join` is sure to hold `source` already.
  bool holds(Value join, Value source) const {
    const Value owner = joins[join].owner;
    return !lifetimes.holds_barrier(owner) &&
           source == (program[owner].op == Op::if_ ? slots_[join].first : joins[join].argument);
  }

  void pass_on(Value value, const Instr& instr) {
    const Value owner = joins.target_of(value);
    if (program[owner].op == Op::function) return;
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value join = joins.fed_by(value) + k;
      const bool is_read_later = joins[join].result != ir::no_value;
      if (holds(join, instr.args[k]) || (instr.op == Op::break_ && !is_read_later)) continue;
      // Lanes that are not running may have values of their own there.
      const bool has_others =
          variations.splits[owner] && (program[owner].op == Op::if_ || is_read_later ||
                                       instr.op != Op::yield || loops_.back().continues);
      const Cell& cell = slots_[join].value;
      const Reg next = stored_form(join, instr.args[k]);
      out.set(cell, cell.vector && has_others ? out.select(mask_, next, out.get(cell)) : next);
    }
  }

  bool has_work(const ir::Block& block) const {
    if (block.size() != 1 || program[block[0]].op != Op::yield) return !block.empty();
    Value join = joins.fed_by(block[0]);
    return !std::ranges::all_of(program[block[0]].args,
                                [&](Value source) { return holds(join++, source); });
  }

  /// Whether a block is short, and does no harm if it runs with an empty mask.
  bool is_cheaper_than_branch(const ir::Block& block) const {
    constexpr int longest = 8;
    int length = 0;
    return std::ranges::all_of(block, [&](Value value) {
      const Op op = program[value].op;
      if (op == Op::constant || op == Op::uniform || op == Op::yield) return true;
      if (++length > longest || op == Op::div || op == Op::rem || op == Op::sqrt) return false;
      return ir::is_arithmetic(op) || (ir::is_jump(op) && loops_.back().masked);
    });
  }

  void write_if(Value value, const Instr& instr) {
    const Reg condition = reg_of(instr.args[0]);
    const Odds odds = instr.is_rare() ? Odds::rare : Odds::even;
    declare_joins(value, instr);
    if (!condition.vector || lifetimes.holds_barrier(value)) {
      return out.if_(
          scalar(condition), [&] { write_block(instr.body); },
          [&] { write_block(instr.else_body); }, odds);
    }
    const Reg outer = mask_;
    const auto write_arm = [&](const ir::Block& block, const Reg& taken, Odds its_odds) {
      if (!has_work(block)) return;
      mask_ = out.both(outer, taken);
      out.if_(
          its_odds != Odds::rare && is_cheaper_than_branch(block) ? every_lane() : out.any(mask_),
          [&] { write_block(block); }, {}, its_odds);
    };
    write_arm(instr.body, condition, odds);
    if (!instr.else_body.empty()) write_arm(instr.else_body, out.negate(condition), Odds::even);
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
    declare_joins(value, instr);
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

  Context& context_;
  Writer& out;
  const passes::Variations& variations;
  const Position& position_;
  const Phases* phases_;
  std::vector<Slot> slots_;
  std::optional<std::pair<Access, Reg>> first_of_pair_;
  const Patterns patterns_ = find_patterns(program, out.lanes);
  std::vector<Kept> kept_;  // Those that are in scope.
  std::vector<Loop> loops_;
  std::vector<std::string> resumes_;
  const std::string phase_end_ = out.label();
  Reg mask_;
};

}  // namespace

Context::Context(const Module& module, Writer& writer, const ir::Block& block)
    : Module(module),
      out(writer),
      variations(writer.lanes == 1 ? in_one_lane : in_vector),
      tallies(writer, program, block, storage) {
  for (const ir::Uniform& uniform : program.uniforms) {
    const Reg word = out.load(uint64, false, out.advance("%uniforms", 8 * std::ssize(uniforms)));
    const DType narrow =
        is_float(uniform.type) ? unsigned_of_size(size_of(uniform.type)) : uniform.type;
    uniforms.push_back(out.convert("bitcast", out.resize(word, narrow), uniform.type));
  }
}

void write_body(Context& context, const Position& position, const Phases* phases) {
  BodyWriter(context, position, phases).run();
}

std::vector<Reg> write_function_body(Context& context, Value function, const Reg& mask,
                                     const std::vector<Reg>& arguments) {
  Position position;
  position.mask = mask;
  return BodyWriter(context, position, nullptr).run_function(function, arguments);
}

}  // namespace lanewise::detail::llvm_ir
