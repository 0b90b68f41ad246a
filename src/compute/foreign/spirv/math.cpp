// Writes out the operations on values that naga lacks, or gets wrong.
#include <cmath>

#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

class Math : public Builder {
 public:
  using Builder::Builder;

  std::optional<Id> lower(const Instruction& it) {
    const std::optional<Id> value = replace(it);
    if (!module.decoration(it.id, DecorationNoContraction) || !it.is_in(OpFNegate, OpDot) ||
        !is_float(module.scalar(it.type))) {
      return value;
    }
    return set_apart(value ? *value : emit(it.op, it.type, it.operands));
  }

 private:
  std::optional<Id> replace(const Instruction& it) {
    switch (it.op) {
      case OpExtInst: return function(it);
      case OpCopyLogical: return copy_as(it.type, it[0]);
      case OpSelect: return choose(it[0], it[1], it[2]);
      case OpOuterProduct:
        return assemble(it.type,
                        [&](Word k) { return apply(OpVectorTimesScalar, it[0], part(it[1], k)); });
      case OpQuantizeToF16:
        return assemble(it.type, [&](Word k) { return quantise(part(it[0], k)); });
      // naga has one of each comparison, and its `!=` is not the opposite of `==` on every driver.
      case OpFUnordNotEqual: return invert(compare(OpFOrdEqual, it[0], it[1]));
      case OpFUnordLessThan: return invert(compare(OpFOrdGreaterThanEqual, it[0], it[1]));
      case OpFUnordGreaterThan: return invert(compare(OpFOrdLessThanEqual, it[0], it[1]));
      case OpFUnordLessThanEqual: return invert(compare(OpFOrdGreaterThan, it[0], it[1]));
      case OpFUnordGreaterThanEqual: return invert(compare(OpFOrdLessThan, it[0], it[1]));
      case OpFOrdNotEqual: return differ(it[0], it[1]);
      case OpFUnordEqual: return invert(differ(it[0], it[1]));
      case OpSRem:
      case OpSMod: return remainder(it);
      case OpIAddCarry:
      case OpISubBorrow:
      case OpUMulExtended:
      case OpSMulExtended: return extended(it);
      default: return std::nullopt;
    }
  }

  std::optional<Id> function(const Instruction& it) {
    switch (it[1]) {
      case GLSLstd450NMin: return skip_nan(GLSLstd450FMin, it[2], it[3]);
      case GLSLstd450NMax: return skip_nan(GLSLstd450FMax, it[2], it[3]);
      case GLSLstd450NClamp:
        return skip_nan(GLSLstd450FMin, skip_nan(GLSLstd450FMax, it[2], it[3]), it[4]);
      case GLSLstd450PackHalf2x16: return cast(it.type, pack_halves(it[2]));
      case GLSLstd450Modf: return give(it, split_whole(it[2]));
      case GLSLstd450ModfStruct: return join(it, split_whole(it[2]));
      case GLSLstd450Frexp: return give(it, split_exponent(it[2]));
      case GLSLstd450FrexpStruct: return join(it, split_exponent(it[2]));
      case GLSLstd450PackDouble2x32:
      case GLSLstd450UnpackDouble2x32: return cast(it.type, it[2]);
      case GLSLstd450Normalize:
      case GLSLstd450FaceForward:
      case GLSLstd450Reflect:
      case GLSLstd450Refract: return on_vectors(it);
      default: return std::nullopt;
    }
  }

  /// naga drops `NoContraction`. No compiler can tell that a workgroup's number is below the count,
  /// so none can fuse the operations on either side of this.
  Id set_apart(Id value) {
    const Id type = type_of(value);
    if (!module.is_plain(type))
      return assemble(type, [&](Word k) { return set_apart(part(value, k)); });
    const Id group = part(input(BuiltInWorkgroupId, 3), 0);
    const Id never = compare(OpUGreaterThanEqual, group, part(input(BuiltInNumWorkgroups, 3), 0));
    const Id bits = unsigned_of(value);
    const Id zero =
        select(never, module.constant(type_of(bits), 1), module.constant(type_of(bits), 0));
    return cast(type, apply(OpBitwiseXor, bits, zero));
  }

  Id unsigned_of(Id value) {
    return cast_scalars(unsigned_of_size(size_of(scalar_of(value))), value);
  }
  Id signed_of(Id value) { return cast_scalars(signed_of_size(size_of(scalar_of(value))), value); }
  Id real(Id like, double value) { return module.real(type_of(like), value); }

  Id copy_as(Id type, Id value) {
    if (type == type_of(value)) return value;
    return assemble(type,
                    [&](Word k) { return copy_as(module.part_type(type, k), part(value, k)); });
  }

  Id choose(Id condition, Id yes, Id no) {
    if (module.is_plain(type_of(yes))) return select(condition, yes, no);
    return assemble(type_of(yes), [&](Word k) {
      const Id first = part(yes, k);
      return choose(condition, first, part(no, k));
    });
  }

  Id differ(Id a, Id b) {
    const Id less = compare(OpFOrdLessThan, a, b);
    return apply(OpLogicalOr, less, compare(OpFOrdGreaterThan, a, b));
  }

  Id skip_nan(GLSLstd450 which, Id a, Id b) {
    const auto is_nan = [&](Id x) { return emit(OpIsNan, module.like(type_of(x), bool_), {x}); };
    const Id both = call(which, {a, b});
    const Id unless_b = select(is_nan(b), a, both);
    return select(is_nan(a), b, unless_b);
  }

  Id with_sign_of(Id x, Id magnitude) {
    const Id sign =
        apply_bits(OpBitwiseAnd, unsigned_of(x), Bits{1} << (bits_of(scalar_of(x)) - 1));
    return cast(type_of(x), apply(OpBitwiseOr, sign, unsigned_of(magnitude)));
  }

  /// NVIDIA's driver skips the rounding where it sees the halves unpacked again.
  Id pack_halves(Id pair) {
    return set_apart(call(GLSLstd450PackHalf2x16, {pair}, module.type(uint32)));
  }

  Id quantise(Id x) {
    const Id pair = compose(module.type(float32, 2), {x, x});
    const Id packed = pack_halves(pair);
    const Id rounded = part(call(GLSLstd450UnpackHalf2x16, {packed}, type_of(pair)), 0);
    const Id tiny = compare(OpFOrdLessThan, call(GLSLstd450FAbs, {rounded}), real(x, 0x1p-14));
    return select(tiny, with_sign_of(x, real(x, 0)), rounded);
  }

  /// naga takes `OpSMod` through floats, and Vulkan leaves both undefined for negative operands.
  Id remainder(const Instruction& it) {
    const Id a = signed_of(it[0]);
    const Id b = signed_of(it[1]);
    const Id rest = apply(OpISub, a, apply(OpIMul, apply(OpSDiv, a, b), b));
    if (it.op == OpSRem) return cast(it.type, rest);
    const Id opposed = compare_bits(OpSLessThan, apply(OpBitwiseXor, rest, b), 0);
    const Id moves = apply(OpLogicalAnd, opposed, compare_bits(OpINotEqual, rest, 0));
    return cast(it.type, select(moves, apply(OpIAdd, rest, b), rest));
  }

  Id high_product(Id a, Id b) {
    const Bits half = bits_of(scalar_of(a)) / 2;
    const auto low = [&](Id x) { return apply_bits(OpBitwiseAnd, x, (Bits{1} << half) - 1); };
    const auto high = [&](Id x) { return apply_bits(OpShiftRightLogical, x, half); };
    const auto multiply_add = [&](Id x, Id y, Id z) {
      return apply(OpIAdd, apply(OpIMul, x, y), z);
    };
    const Id a0 = low(a), a1 = high(a), b0 = low(b), b1 = high(b);
    const Id first = multiply_add(a1, b0, high(apply(OpIMul, a0, b0)));
    const Id second = high(multiply_add(a0, b1, low(first)));
    return multiply_add(a1, b1, apply(OpIAdd, high(first), second));
  }

  Id extended(const Instruction& it) {
    const Id a = unsigned_of(it[0]);
    const Id b = unsigned_of(it[1]);
    const Id low = apply(it.op == OpIAddCarry    ? OpIAdd
                         : it.op == OpISubBorrow ? OpISub
                                                 : OpIMul,
                         a, b);
    Id high = it.op == OpIAddCarry    ? resize(scalar_of(a), compare(OpULessThan, low, a))
              : it.op == OpISubBorrow ? resize(scalar_of(a), compare(OpULessThan, a, b))
                                      : high_product(a, b);
    if (it.op == OpSMulExtended) {
      for (const auto& [x, y] : {std::pair(a, b), std::pair(b, a)}) {
        const Id negative = compare_bits(OpSLessThan, x, 0);
        high = select(negative, apply(OpISub, high, y), high);
      }
    }
    return join(it, {low, high});
  }

  using Pair = std::pair<Id, Id>;

  /// Integers take the width and sign that are wanted of them.
  Id fit(Id type, Id value) {
    if (size_of(module.scalar(type)) == size_of(scalar_of(value))) return cast(type, value);
    return emit(OpSConvert, type, {value});
  }

  Id join(const Instruction& it, Pair pair) {
    return assemble(it.type, [&](Word k) {
      return fit(module.part_type(it.type, k), k == 0 ? pair.first : pair.second);
    });
  }

  Id give(const Instruction& it, Pair pair) {
    store(it[3], fit(module.pointee(it[3]), pair.second));
    return pair.first;
  }

  Pair split_whole(Id x) {
    const Id whole = call(GLSLstd450Trunc, {x});
    const Id exact = compare(OpFOrdEqual, x, whole);  // Infinities too.
    return {with_sign_of(x, select(exact, real(x, 0), apply(OpFSub, x, whole))), whole};
  }

  Pair split_exponent(Id x) {
    if (scalar_of(x) == float16) {
      const auto [fraction, exponent] = split_exponent(resize(float32, x));
      return {resize(float16, fraction), exponent};
    }
    const bool is_double = scalar_of(x) == float64;
    const int digits = is_double ? 52 : 23;
    const int bias = is_double ? 1022 : 126;
    const Bits field = is_double ? 0x7ff : 0xff;
    const Id tiny =
        compare(OpFOrdLessThan, call(GLSLstd450FAbs, {x}), real(x, std::ldexp(1, -bias)));
    const Id normal = select(tiny, apply(OpFMul, x, real(x, 0x1p64)), x);
    const Id bits = unsigned_of(normal);
    const Id stored = resize(
        int32, apply_bits(OpBitwiseAnd, apply_bits(OpShiftRightLogical, bits, digits), field));
    const auto whole = [&](int value) { return module.constant(type_of(stored), value); };
    const Id exponent = apply(OpISub, stored, select(tiny, whole(bias + 64), whole(bias)));
    const Id cleared = apply_bits(OpBitwiseAnd, bits, ~(field << digits));
    const Id fraction =
        cast(type_of(x), apply_bits(OpBitwiseOr, cleared, static_cast<Bits>(bias) << digits));
    const Id zero = compare(OpFOrdEqual, normal, real(x, 0));
    return {select(zero, normal, fraction), select(zero, whole(0), exponent)};
  }

  /// naga has these only for vectors.
  std::optional<Id> on_vectors(const Instruction& it) {
    if (module.components(it.type) > 1) return std::nullopt;
    const Id pair = module.type(module.scalar(it.type), 2);
    std::vector<Id> arguments;
    for (const Id x : it.from(2)) {
      const bool is_ratio = it[1] == GLSLstd450Refract && arguments.size() == 2;
      arguments.push_back(is_ratio ? x : compose(pair, {x, real(x, 0)}));
    }
    return part(call(static_cast<GLSLstd450>(it[1]), arguments), 0);
  }
};

}  // namespace

void lower_math(Module& module) {
  Math math(module);
  math.rewrite([&](const Instruction& it) { return math.lower(it); });
}

}  // namespace lanewise::detail::foreign::spirv
