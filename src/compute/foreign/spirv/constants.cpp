// naga's validator applies WGSL's rules to constants, even in code that never runs: no infinity or
// NaN, no index past the end, no division by zero, and no shift by the whole width.
#include <algorithm>
#include <cmath>
#include <set>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

class Constants : public Builder {
 public:
  explicit Constants(Module& its_module) : Builder(its_module) {
    for (Instruction& it : module.declarations) {
      const auto is_barred = [&](Id id) { return barred_.contains(id); };
      if (it.op == OpConstant && is_float(module.scalar(it.type)) &&
          !std::isfinite(to_double({module.scalar(it.type), *module.bits(it.id)}))) {
        barred_.insert(it.id);
      }
      if (it.op == OpConstantComposite && std::ranges::any_of(it.operands, is_barred))
        barred_.insert(it.id);
      if (it.op == OpVariable) take_first_value(it, globals_);
    }
    for (const Instruction& it : module.code) {
      if (it.op == OpFunction) needs_.emplace_back();
      if (it.op == OpCopyObject && module.find(source_of(it[0])) != nullptr)
        copies_[it.id] = source_of(it[0]);
      for (const std::size_t place : it.id_places) {
        if (barred_.contains(it[place])) needs_.back().push_back(it[place]);
      }
    }
  }

  std::optional<Id> lower(Instruction& it) {
    if (it.op == OpFunction) {
      starts_ = true;
      made_.clear();
      if (it.id == module.entry_point()[1]) pending_ = globals_;
    } else if (it.op == OpVariable) {
      take_first_value(it, pending_);
    } else if (starts_ && it.op != OpFunctionParameter && it.op != OpLabel) {
      start();
    }
    if (it.op == OpVariable) return std::nullopt;
    for (const std::size_t place : it.id_places) {
      if (barred_.contains(it[place])) it.operands[place] = made_.at(it[place]);
    }
    hide_integers(it);
    return std::nullopt;
  }

 private:
  using Stores = std::vector<std::pair<Id, Id>>;

  void take_first_value(Instruction& variable, Stores& stores) {
    if (variable.operands.size() == 1 || !barred_.contains(variable[1])) return;
    stores.emplace_back(variable.id, variable[1]);
    variable.operands.pop_back();
  }

  /// Makes what a function needs, once its variables are declared.
  void start() {
    starts_ = false;
    for (const Id id : needs_.front()) make(id);
    needs_.pop_front();
    for (const auto& [variable, value] : pending_) store(variable, make(value));
    pending_.clear();
  }

  Id make(Id id) {
    if (!barred_.contains(id)) return id;
    if (made_.contains(id)) return made_[id];
    const Instruction& it = module[id];
    if (it.op == OpConstantComposite)
      return made_[id] = assemble(it.type, [&](Word k) { return make(it[k]); });
    const DType scalar = module.scalar(it.type);
    const Bits bits = *module.bits(id);
    if (scalar == float64)
      return made_[id] = cast(it.type, module.constant(module.type(uint64), bits));
    const Id word = module.constant(module.type(uint32), convert({scalar, bits}, float32));
    return made_[id] = resize(scalar, cast_scalars(float32, word));
  }

  Id source_of(Id id) const { return copies_.contains(id) ? copies_.at(id) : id; }

  /// Turns a constant into a sum, if one of its components is not from `least` up to `end`.
  void hide(Id& value, Bits least, Bits end) {
    const Instruction* const it = module.find(source_of(value));
    if (it == nullptr) return;
    const auto is_outside = [&](Id id) {
      const Bits bits = module.bits(id).value_or(0);
      return bits < least || bits >= end;
    };
    if (it->op == OpConstantComposite ? std::ranges::any_of(it->operands, is_outside)
                                      : is_outside(it->id))
      value = apply_bits(OpIAdd, value, 0);
  }

  void hide_integers(Instruction& it) {
    if (it.op == OpUDiv || it.op == OpSDiv || it.op == OpUMod) hide(it.operands[1], 1, ~Bits{0});
    if (it.is_in(OpShiftRightLogical, OpShiftLeftLogical))
      hide(it.operands[1], 0, bits_of(module.scalar(it.type)));
    if (!it.is_chain()) return;
    Id type = module.pointee(it[0]);
    for (std::size_t k = 1; k < it.operands.size(); ++k) {
      const Id next = module.part_type(type, module.bits(it[k]).value_or(0));
      hide(it.operands[k], 0,
           module[type].op == OpTypeRuntimeArray ? Bits{1} << 31 : module.part_count(type));
      type = next;
    }
  }

  std::set<Id> barred_;
  std::map<Id, Id> copies_;            // Of constants.
  std::deque<std::vector<Id>> needs_;  // Of each function that is still to come.
  std::map<Id, Id> made_;              // In this function.
  Stores globals_;
  Stores pending_;
  bool starts_ = false;
};

}  // namespace

void hide_constants(Module& module) {
  Constants constants(module);
  constants.rewrite([&](Instruction& it) { return constants.lower(it); });
}

}  // namespace lanewise::detail::foreign::spirv
