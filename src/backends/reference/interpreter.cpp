#include "backends/reference/interpreter.hpp"

#include <algorithm>
#include <span>

#include "backends/reference/matrix_units.hpp"
#include "core/report.hpp"
#include "ir/evaluate.hpp"
#include "ir/joins.hpp"
#include "passes/interval.hpp"

namespace lanewise::detail {
namespace {

using ir::Instr;
using ir::Value;

void move_into(Lanes& target, Lanes& source) {
  const auto middle = target.insert(target.end(), source.begin(), source.end());
  std::inplace_merge(target.begin(), middle, target.end());
  source.clear();
}

class Interpreter {
 public:
  Interpreter(const ir::Program& program, const Dispatch& dispatch, int subgroup_size)
      : program_(program),
        geometry_(dispatch.geometry),
        subgroup_size_(subgroup_size),
        joins_(program),
        state_(program, dispatch, joins_.size()),
        memory_(state_) {}

  void run() {
    const bool folded = program_.hardware_lanes != 0;
    const std::int64_t groups = folded ? grid_.size() : geometry_.groups.size();
    for (state_.group = 0; state_.group < groups; ++state_.group) {
      existing_.clear();
      for (int lane = 0; lane < state_.size; ++lane) {
        if (folded || is_in_launch(lane)) existing_.push_back(lane);
      }
      memory_.start_group();
      Lanes lanes = existing_;
      Loop none;
      run_block(program_.body, lanes, none);
      units_.end_group();
    }
  }

 private:
  struct Loop {
    Lanes broke, continued;
  };

  bool is_in_launch(int lane) const {
    for (int axis = 0; axis < program_.rank; ++axis) {
      if (program_.widening.lanes[axis] == 1 &&
          state_.index(state_.group, lane, axis) >= geometry_.lanes[axis])
        return false;
    }
    return true;
  }

  /// Leaves in `lanes` those that reach the end of the block.
  void run_block(const ir::Block& block, Lanes& lanes, Loop& loop) {
    for (const Value value : block) {
      if (lanes.empty()) return;
      const Instr& instr = program_[value];
      for (int k = 0; k < instr.passed_count(); ++k)
        copy(joins_.fed_by(value) + k, instr.args[instr.first_passed() + k], lanes);
      switch (instr.op) {
        case Op::function:
        case Op::yield: break;
        case Op::call: run_block(program_[instr.args[0]].body, lanes, loop); break;
        case Op::if_: run_branch(instr, lanes, loop); break;
        case Op::for_:
        case Op::loop: run_loop(value, instr, lanes); break;
        case Op::break_: move_into(loop.broke, lanes); break;
        case Op::continue_: move_into(loop.continued, lanes); break;
        default: execute(value, instr, lanes);
      }
    }
  }

  /// Takes out of `lanes`, and returns, those for which `stays` is false.
  template <class Test>
  static Lanes split_off(Lanes& lanes, const Test& stays) {
    Lanes others;
    std::erase_if(lanes, [&](int lane) {
      if (stays(lane)) return false;
      others.push_back(lane);
      return true;
    });
    return others;
  }

  void run_branch(const Instr& instr, Lanes& lanes, Loop& loop) {
    Lanes others = split_off(lanes, [&](int lane) { return state_[instr.args[0]][lane] != 0; });
    run_block(instr.body, lanes, loop);
    run_block(instr.else_body, others, loop);
    move_into(lanes, others);
  }

  void run_loop(Value value, const Instr& instr, Lanes& lanes) {
    Loop loop;
    for (std::int64_t round = 0; !lanes.empty(); ++round) {
      if (instr.op == Op::for_) {
        Lanes ended = split_off(lanes, [&](int lane) {
          const auto exact = [&](int k) {
            return passes::Interval::exactly(instr.type, state_[instr.args[k]][lane]).low;
          };
          const auto counter = exact(0) + round * exact(2);
          state_[value][lane] = static_cast<Bits>(counter);
          return exact(2) > 0 ? counter < exact(1) : exact(2) < 0 && counter > exact(1);
        });
        move_into(loop.broke, ended);
      }
      run_block(instr.body, lanes, loop);
      move_into(lanes, loop.continued);
    }
    lanes = std::move(loop.broke);
  }

  void execute(Value value, const Instr& instr, const Lanes& lanes) {
    if (ir::is_evaluable(instr.op)) return compute(value, instr, lanes);
    if (ir::is_access(instr.op) || instr.op == Op::extract)
      return memory_.access(value, instr, lanes);
    if (ir::is_subgroup(instr.op)) return run_subgroups(value, instr, lanes);
    if (program_.tiled && units_.run(value, instr, lanes)) return;
    switch (instr.op) {
      case Op::argument:
      case Op::result: return copy(value, joins_.read_by(value), lanes);
      case Op::declare: return memory_.declare(instr, lanes);
      case Op::barrier:
        if (std::ssize(lanes) != state_.size) internal_error("only some lanes reached a barrier");
        ++state_.phase;
        if (instr.axis != 0) memory_.publish();
        return;
      case Op::check:
      case Op::fault:
        for (const int lane : lanes) {
          if ((state_[instr.args[0]][lane] != 0) == (instr.op == Op::fault))
            memory_.report(ir::fault_record::Kind::site, instr, lane);
        }
        return;
      default:
        for (const int lane : lanes) state_[value][lane] = query(instr, lane);
    }
  }

  void copy(Value target, Value source, const Lanes& lanes) {
    for (const int lane : lanes) state_[target][lane] = state_[source][lane];
  }

  void compute(Value value, const Instr& instr, const Lanes& lanes) {
    const auto operand = [&](std::size_t k) {
      return state_[instr.args[std::min(k, instr.args.size() - 1)]];
    };
    const Bits* a = operand(0);
    const Bits* b = operand(1);
    const Bits* c = operand(2);
    Bits* result = state_[value];
    const DType type = program_[instr.args[0]].type;
    for (const int lane : lanes)
      result[lane] = ir::evaluate(instr.op, type, instr.type, a[lane], b[lane], c[lane]);
  }

  Bits query(const Instr& instr, int lane) const {
    switch (instr.op) {
      case Op::constant: return instr.bits;
      case Op::uniform: return state_.dispatch.uniforms[instr.bits];
      case Op::index: return state_.index(state_.group, lane, instr.axis);
      case Op::local_index: return GroupState::coordinate(geometry_.group, lane, instr.axis);
      case Op::group_index:
        return GroupState::coordinate(geometry_.groups, state_.group, instr.axis);
      case Op::hardware_lane: return lane;
      case Op::hardware_group: return GroupState::coordinate(grid_, state_.group, 2 - instr.axis);
      case Op::subgroup_size: return subgroup_size_;
      case Op::subgroup_lane: return lane % subgroup_size_;
      case Op::subgroup_active:
        return std::ranges::count_if(
            existing_, [&](int other) { return other / subgroup_size_ == lane / subgroup_size_; });
      default:
        internal_error(fmt::format("the interpreter cannot run {}", ir::info(instr.op).name));
    }
  }

  void run_subgroups(Value value, const Instr& instr, std::span<const int> lanes) {
    while (!lanes.empty()) {
      const int first = lanes[0] - lanes[0] % subgroup_size_;
      const auto count =
          static_cast<int>(std::ranges::lower_bound(lanes, first + subgroup_size_) - lanes.begin());
      const bool states_count = instr.op == Op::shuffle || instr.op == Op::ballot;
      if (lanes[count - 1] != first + count - 1 ||
          (states_count && state_[instr.args.back()][first] != static_cast<Bits>(count))) {
        internal_error("only some lanes reached a subgroup operation");
      }
      run_subgroup(instr, state_[value] + first, state_[instr.args[0]] + first,
                   state_[instr.args[instr.args.size() > 1 ? 1 : 0]] + first, count);
      lanes = lanes.subspan(count);
    }
  }

  /// Floats are combined in the same order as on the devices.
  void run_subgroup(const Instr& instr, Bits* result, const Bits* input, const Bits* source,
                    int count) const {
    const auto combine = [&](Bits a, Bits b) {
      return ir::evaluate(static_cast<Op>(instr.bits), instr.type, instr.type, a, b);
    };
    std::copy_n(input, count, result);
    if (instr.op == Op::subgroup_reduce) {
      for (int distance = subgroup_size_ / 2; distance > 0; distance /= 2) {
        for (int k = 0; k < distance && k + distance < count; ++k)
          result[k] = combine(result[k], result[k + distance]);
      }
      std::fill_n(result + 1, count - 1, result[0]);
    } else if (instr.op == Op::subgroup_scan) {
      for (int distance = 1; distance < count; distance *= 2) {
        for (int k = count - 1; k >= distance; --k)
          result[k] = combine(result[k - distance], result[k]);
      }
    } else if (instr.op == Op::ballot) {
      Bits votes = 0;
      for (int k = 0; k < count; ++k) votes |= input[k] << k;
      std::fill_n(result, count, wrap(votes >> 32 * instr.bits, uint32));
    } else {
      for (int k = 0; k < count; ++k) {
        const bool exists = source[k] < static_cast<Bits>(count);
        if (!exists && instr.op == Op::shuffle)
          internal_error("a shuffle reads a lane that does not exist");
        if (exists) result[k] = input[source[k]];
      }
    }
  }

  const ir::Program& program_;
  const Geometry& geometry_;
  Shape grid_{geometry_.grid[2], geometry_.grid[1], geometry_.grid[0]};
  int subgroup_size_;
  ir::Joins joins_;
  GroupState state_;
  MemoryModel memory_;
  MatrixUnitModel units_{state_, memory_};
  Lanes existing_;
};

}  // namespace

void interpret(const ir::Program& program, const Dispatch& dispatch, int subgroup_size) {
  Interpreter(program, dispatch, subgroup_size).run();
}

}  // namespace lanewise::detail
