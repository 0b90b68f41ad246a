#include "codegen/wgsl/pinning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "codegen/wgsl/values.hpp"
#include "ir/evaluate.hpp"
#include "ir/joins.hpp"

namespace lanewise::detail::wgsl {
namespace {

bool extends_sign(const ir::Program& program, const ir::Instr& instr) {
  if (instr.op != Op::cast && instr.op != Op::index_cast) return false;
  const DType from = program[instr.args[0]].type;
  return is_integer(from) && is_signed(from) && size_of(from) < 8 && is_integer(instr.type) &&
         size_of(instr.type) == 8;
}

ir::Value unsigned_part(const ir::Program& program, ir::Value value) {
  while (program[value].op == Op::neg) value = program[value].args[0];
  return value;
}

/// To the driver, a hidden one is a value like any other.
bool is_plain_constant(const ir::Program& program, ir::Value value) {
  const ir::Instr& number = program[unsigned_part(program, value)];
  return number.op == Op::constant && !is_hidden(number.type, number.bits);
}

bool is_power_of_two(const ir::Program& program, ir::Value value) {
  const ir::Instr& number = program[unsigned_part(program, value)];
  int exponent = 0;
  return number.op == Op::constant &&
         std::abs(std::frexp(to_double({number.type, number.bits}), &exponent)) == 0.5;
}

/// Whether a driver sees a sum in an `fma`, because one factor is a power of two.
bool scales_exactly(const ir::Program& program, const ir::Instr& instr) {
  return instr.op == Op::fma &&
         (is_power_of_two(program, instr.args[0]) || is_power_of_two(program, instr.args[1]));
}

/// Whether an `fma` adds to another with which it shares a factor, which a driver may pull out.
bool can_be_factored(const ir::Program& program, const ir::Instr& instr) {
  const ir::Instr& addend = program[unsigned_part(program, instr.args[2])];
  for (int pair = 0; addend.op == Op::fma && pair < 4; ++pair) {
    if (unsigned_part(program, instr.args[pair / 2]) ==
        unsigned_part(program, addend.args[pair % 2]))
      return true;
  }
  return false;
}

/// The operand that must not be seen to be another, or -1.
int operand_to_set_apart(const ir::Program& program, const ir::Instr& instr) {
  const auto varies = [&](int position) {
    return !is_plain_constant(program, instr.args[position]);
  };
  // The earlier one is the likelier to come from outside a loop, where this then costs nothing.
  if (instr.op == Op::sub && varies(0) && varies(1)) return instr.args[0] < instr.args[1] ? 0 : 1;
  // A constant divisor too, which would become a rounded reciprocal.
  if (instr.op == Op::div) return is_power_of_two(program, instr.args[1]) ? -1 : 1;
  if (instr.op != Op::fma || !varies(2) || varies(0) == varies(1)) return -1;
  const bool adds_its_factor = unsigned_part(program, instr.args[varies(0) ? 0 : 1]) ==
                               unsigned_part(program, instr.args[2]);
  return adds_its_factor || scales_exactly(program, instr) ? 2 : -1;
}

/// Finds the floats made from bits that a driver can neither work out nor see to be an old float,
/// such as the power of two in `exp`. It tries their integer arithmetic on two arbitrary words.
class FreshPatterns {
 public:
  explicit FreshPatterns(const ir::Program& program)
      : program_(program), tried_(program.instrs.size()) {
    program.walk(program.body,
                 [&](ir::Value value, const ir::Instr& instr) { tried_[value] = attempt(instr); });
  }

  bool include(const ir::Instr& bit_cast) const {
    const std::optional<Pair>& bits = tried_[bit_cast.args[0]];
    const Bits magnitude = (Bits{1} << (bits_of(bit_cast.type) - 1)) - 1;
    const auto differ = [&](Bits a, Bits b) { return ((a ^ b) & magnitude) != 0; };
    return bits && differ((*bits)[0], (*bits)[1]) && differ((*bits)[0], words[0]) &&
           differ((*bits)[1], words[1]);
  }

 private:
  using Pair = std::array<Bits, 2>;
  /// Every source gets the same ones, because a driver may know two sources to be equal.
  static constexpr Pair words = {0x9e3779b97f4a7c15, 0xd1b54a32d192ed0a};

  std::optional<Pair> attempt(const ir::Instr& instr) const {
    if (!is_integer(instr.type) || instr.op == Op::select) return std::nullopt;
    if (instr.op == Op::constant) return Pair{instr.bits, instr.bits};
    if (instr.op == Op::bit_cast && is_float(program_[instr.args[0]].type))
      return Pair{wrap(words[0], instr.type), wrap(words[1], instr.type)};
    if (!ir::is_arithmetic(instr.op)) return std::nullopt;
    const std::optional<Pair>&a = tried_[instr.args.front()], &b = tried_[instr.args.back()];
    if (!a || !b) return std::nullopt;
    const auto result = [&](int k) {
      return ir::evaluate(instr.op, program_[instr.args[0]].type, instr.type, (*a)[k], (*b)[k]);
    };
    return Pair{result(0), result(1)};
  }

  const ir::Program& program_;
  std::vector<std::optional<Pair>> tried_;
};

/// What an operation's rules could use of an operand. Each includes those before it.
enum class Exposure : std::uint8_t {
  none,
  constants,  // That it is 0 or 1 for all that, as a loop's first turn is once it is unrolled.
  sums,       // That it is an `fma` which is really a sum.
  signs,      // Any operation but a product, whose size and sign a driver cannot tell.
  most,       // Any operation but a real `fma`, which hardware does not take apart.
  all,
};

class Pinner {
 public:
  Pinner(const ir::Program& program, const Features& features)
      : program_(program),
        features_(features),
        fresh_(program),
        pins_(program.instrs.size()),
        exposure_(program.instrs.size()),
        joins_(program),
        stored_(program.arrays.size()),
        keeps_usual_zero_(program.instrs.size()) {}

  std::vector<Pin> run() {
    std::vector<bool> is_read(program_.arrays.size());
    program_.walk(program_.body, [&](ir::Value value, const ir::Instr& instr) {
      if (extends_sign(program_, instr)) pins_[value].result = true;
      // What is passed on may turn up as any other operand.
      if (!ir::is_evaluable(instr.op) || instr.op == Op::select || instr.op == Op::bit_cast) {
        for (const ir::Value operand : instr.args)
          keeps_usual_zero_[unsigned_part(program_, operand)] = true;
      }
      if (ir::is_evaluable(instr.op)) note_operation(value, instr);
      if (instr.passed_count() != 0) note_negations(instr);
      if (!ir::is_access(instr.op)) return;
      // A driver may hand what was stored straight to a later read.
      std::vector<ir::Value>& stored = stored_[instr.array];
      if (ir::is_memory_write(instr.op)) {
        note_negations(instr);
        stored.insert(stored.end(), instr.args.begin(), instr.args.end());
      }
      if (instr.op == Op::write || instr.op == Op::write_vector) return;
      is_read[instr.array] = true;
      expose(std::exchange(stored, {}), Exposure::most);
    });
    const bool repeats = program_.contains(Op::loop) || program_.contains(Op::for_);
    for (std::size_t array = 0; repeats && array < stored_.size(); ++array) {
      if (is_read[array]) expose(stored_[array], Exposure::most);
    }
    while (!pending_.empty() || !choices_.empty()) {
      if (pending_.empty()) {
        hide_choice(choices_.extract(std::prev(choices_.end())).value());
        continue;
      }
      const auto [value, level] = pending_.back();
      pending_.pop_back();
      if (exposure_[value] < level) hide(value, exposure_[value] = level);
    }
    program_.walk(program_.body, [&](ir::Value value, const ir::Instr& instr) {
      if (pins_[value].operand_apart >= 0 && part_by_pins(instr)) pins_[value].operand_apart = -1;
    });
    return std::move(pins_);
  }

 private:
  void expose(const std::vector<ir::Value>& values, Exposure level) {
    for (const ir::Value value : values) {
      if (is_float(program_[value].type)) pending_.emplace_back(value, level);
    }
  }

  /// A negation is free as a sign on a product's operand, and harmless. Elsewhere a driver might
  /// subtract it from zero, or cancel it against its operand.
  void note_negations(const ir::Instr& user) {
    if (user.op == Op::mul || user.op == Op::fma || user.op == Op::div) return;
    for (const ir::Value operand : user.args) {
      if (program_[operand].op == Op::neg && is_float(program_[operand].type))
        pins_[operand].result = true;
    }
  }

  void note_operation(ir::Value value, const ir::Instr& instr) {
    note_negations(instr);
    if (instr.op == Op::select || !is_float(program_[instr.args[0]].type)) return;
    pins_[value].operand_apart = operand_to_set_apart(program_, instr);
    expose(instr.args, exposure_in(instr));
  }

  /// No rule reaches through an `abs` to a sum, as one does to fuse a product.
  bool is_size_of_sum(const ir::Instr& abs) const {
    return program_[abs.args[0]].op == Op::add || program_[abs.args[0]].op == Op::sub;
  }

  Exposure exposure_in(const ir::Instr& instr) const {
    switch (instr.op) {
      case Op::is_nan: return Exposure::none;
      case Op::bit_cast:
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::rint: return Exposure::constants;
      case Op::cast: return is_float(instr.type) ? Exposure::all : Exposure::constants;
      case Op::fma:
        return features_.emulated || scales_exactly(program_, instr) ||
                       can_be_factored(program_, instr)
                   ? Exposure::all
                   : Exposure::sums;
      case Op::add:
      case Op::sub:
      case Op::mul:
      case Op::div: return Exposure::all;
      case Op::abs: return is_size_of_sum(instr) ? Exposure::none : Exposure::signs;
      case Op::neg: return Exposure::signs;
      default: break;
    }
    const auto is_plain = [&](ir::Value operand) { return is_plain_constant(program_, operand); };
    return instr.type == bool_ && std::ranges::none_of(instr.args, is_plain) ? Exposure::signs
                                                                             : Exposure::most;
  }

  /// Whether an operation that `level` reaches must be pinned.
  bool is_usable(const ir::Instr& instr, Exposure level) const {
    switch (instr.op) {
      // No rule is wrong for these, whose operands are hidden already.
      case Op::abs:
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::rint: return false;
      case Op::bit_cast: return !fresh_.include(instr);
      case Op::cast:
        return level >=
               (is_float(program_[instr.args[0]].type) ? Exposure::signs : Exposure::constants);
      case Op::mul: return level >= Exposure::most;
      case Op::fma:
        return level >= (scales_exactly(program_, instr) ? Exposure::sums
                         : features_.emulated            ? Exposure::signs
                                                         : Exposure::all);
      default: return ir::is_evaluable(instr.op) && level >= Exposure::signs;
    }
  }

  /// The float that a value is, but for its sign or its lane.
  std::optional<ir::Value> source_of(const ir::Instr& instr) const {
    if (instr.op == Op::neg || (instr.op == Op::abs && !is_size_of_sum(instr)))
      return instr.args[0];
    if (instr.op != Op::bit_cast || program_[instr.args[0]].op != Op::shuffle) return std::nullopt;
    const ir::Instr& sent = program_[program_[instr.args[0]].args[0]];
    if (sent.op != Op::bit_cast || !is_float(program_[sent.args[0]].type)) return std::nullopt;
    return sent.args[0];
  }

  /// Pins a value if `level` is enough to use it, or passes that on to what it stands for.
  void hide(ir::Value value, Exposure level) {
    const ir::Instr& instr = program_[value];
    if (instr.op == Op::select) {
      choices_.insert(value);
    } else if (instr.op == Op::argument || instr.op == Op::result) {
      expose(joins_[joins_.read_by(value)].sources, level);
    } else if (const std::optional<ir::Value> source = source_of(instr)) {
      expose({*source}, level);
    } else if (is_usable(instr, level)) {
      pins_[value].result = true;
    }
  }

  /// How many more pins it would take to hide what a value stands for. It looks only so deep.
  int pins_behind(ir::Value value, Exposure level, int depth) const {
    const ir::Instr& instr = program_[value];
    if (pins_[value].result || depth == 0) return 0;
    if (instr.op == Op::select) {
      return pins_behind(instr.args[1], level, depth - 1) +
             pins_behind(instr.args[2], level, depth - 1);
    }
    if (const std::optional<ir::Value> source = source_of(instr))
      return pins_behind(*source, level, depth - 1);
    return is_usable(instr, level) ? 1 : 0;
  }

  /// Pins either the choice or its arms. It comes last, when most arms have their pins.
  void hide_choice(ir::Value value) {
    if (pins_behind(value, exposure_[value], 4) > 1) pins_[value].result = true;
    if (!pins_[value].result) expose(program_[value].args, exposure_[value]);
  }

  /// An operand that is pinned anyway is set apart for nothing, if it can take the other zero.
  bool part_by_pins(const ir::Instr& instr) {
    if (instr.op == Op::div) return false;
    const int first = instr.op == Op::fma && is_plain_constant(program_, instr.args[0]) ? 1 : 0;
    const ir::Value a = unsigned_part(program_, instr.args[first]);
    const ir::Value b = unsigned_part(program_, instr.args.back());
    const auto part = [&](ir::Value one, ir::Value other) {
      if (!pins_[one].result || keeps_usual_zero_[one] || pins_[other].by_other_zero) return false;
      return pins_[one].by_other_zero = keeps_usual_zero_[other] = true;
    };
    return a != b && (part(b, a) || part(a, b));
  }

  const ir::Program& program_;
  const Features& features_;
  FreshPatterns fresh_;
  std::vector<Pin> pins_;
  std::vector<Exposure> exposure_;
  ir::Joins joins_;
  std::vector<std::vector<ir::Value>> stored_;  // In each array, since it was last read.
  std::vector<std::pair<ir::Value, Exposure>> pending_;
  std::set<ir::Value> choices_;  // That are exposed, and not hidden yet.
  std::vector<bool> keeps_usual_zero_;
};

}  // namespace

std::vector<Pin> find_pins(const ir::Program& program, const Features& features) {
  return Pinner(program, features).run();
}

}  // namespace lanewise::detail::wgsl
