// Leaves one unsigned variable for each built-in input, and computes those that naga lacks.
#include <algorithm>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/origins.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/subgroups.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

class Inputs : public Builder {
 public:
  explicit Inputs(Module& its_module) : Builder(its_module), origins_(its_module) {
    Instruction& mode = *std::ranges::find(module.preamble, OpExecutionMode, &Instruction::op);
    std::ranges::copy(mode.from(2), size_);
    // naga refuses a lane's place in its subgroup unless the workgroup has one axis.
    is_flattened_ = (size_[1] > 1 || size_[2] > 1) &&
                    std::ranges::any_of(module.declarations, [&](const Instruction& it) {
                      const Word which = module.decoration(it.id, DecorationBuiltIn).value_or(0);
                      return which == BuiltInSubgroupId ||
                             which == BuiltInSubgroupLocalInvocationId || is_mask(which);
                    });
    if (!is_flattened_) return;
    const std::uint64_t lanes = std::uint64_t{size_[0]} * size_[1] * size_[2];
    mode.operands = {mode[0], mode[1], static_cast<Word>(std::min<std::uint64_t>(lanes, 1 << 16)),
                     1, 1};
  }

  std::optional<Id> lower(const Instruction& it) {
    if (!it.is_chain() && it.op != OpLoad) return std::nullopt;
    const Origin& origin = origins_[it[0]];
    if (space_of(module, origin.variable) != StorageClassInput) return std::nullopt;
    if (it.is_chain()) return 0;
    Id value = compute(module.decoration(origin.variable, DecorationBuiltIn).value_or(0));
    for (const Id index : origin.indices) {
      const Bits known = module.bits(index).value_or(~Bits{0});
      value = known < module.components(type_of(value))
                  ? part(value, static_cast<Word>(known))
                  : emit(OpVectorExtractDynamic, module.type(uint32), {value, index});
    }
    return cast(it.type, value);
  }

 private:
  static bool is_mask(Word which) {
    return which >= BuiltInSubgroupEqMask && which <= BuiltInSubgroupLtMask;
  }

  Id read(Word which, Word components) {
    Id& variable = variables_[which];
    if (variable == 0) {
      variable = module.variable(StorageClassInput, module.type(uint32, components));
      module.decorate(variable, DecorationBuiltIn, which);
    }
    return load(variable);
  }

  Id local_place() {
    if (!is_flattened_) return read(BuiltInLocalInvocationId, 3);
    Id rest = read(BuiltInLocalInvocationIndex, 1);
    return assemble(module.type(uint32, 3), [&](Word axis) {
      const Id place = apply_bits(OpUMod, rest, size_[axis]);
      rest = apply_bits(OpUDiv, rest, size_[axis]);
      return place;
    });
  }

  Id global_place() {
    if (!is_flattened_) return read(BuiltInGlobalInvocationId, 3);
    const Id size = assemble(module.type(uint32, 3), [&](Word k) { return module.word(size_[k]); });
    const Id start = apply(OpIMul, read(BuiltInWorkgroupId, 3), size);
    return apply(OpIAdd, start, local_place());
  }

  Id mask(Word which) {
    const Id lane = read(BuiltInSubgroupLocalInvocationId, 1);
    const Id less = lanes_below(*this, lane);
    const Id up_to = lanes_below(*this, apply_bits(OpIAdd, lane, 1));
    if (which == BuiltInSubgroupLtMask) return less;
    if (which == BuiltInSubgroupLeMask) return up_to;
    if (which == BuiltInSubgroupEqMask) return apply(OpBitwiseXor, less, up_to);
    return apply(OpBitwiseXor, which == BuiltInSubgroupGeMask ? less : up_to,
                 lanes_below(*this, read(BuiltInSubgroupSize, 1)));
  }

  Id compute(Word which) {
    switch (which) {
      case BuiltInLocalInvocationId: return local_place();
      case BuiltInGlobalInvocationId: return global_place();
      case BuiltInWorkgroupId:
      case BuiltInNumWorkgroups: return read(which, 3);
      case BuiltInLocalInvocationIndex:
      case BuiltInSubgroupSize:
      case BuiltInNumSubgroups:
      case BuiltInSubgroupId:
      case BuiltInSubgroupLocalInvocationId: return read(which, 1);
      case BuiltInDeviceIndex: return module.word(0);
      default: break;
    }
    if (is_mask(which)) return mask(which);
    module.refuse(fmt::format("the built-in input {}", which), "pass the value in a buffer.");
  }

  Origins origins_;
  Word size_[3] = {};
  bool is_flattened_ = false;
  std::map<Word, Id> variables_;
};

}  // namespace

void lower_inputs(Module& module) {
  Inputs inputs(module);
  inputs.rewrite([&](const Instruction& it) { return inputs.lower(it); });
}

}  // namespace lanewise::detail::foreign::spirv
