// Records the tests of floats, the atomics and the random numbers of `Value`.
#include "lanewise/lang/value_functions.hpp"

#include "core/report.hpp"
#include "lanewise/lang/elementwise.hpp"
#include "lang/philox.hpp"
#include "lang/refusal.hpp"

namespace lanewise {

using namespace detail;

namespace {

RandomBlock block_of(const Vec<U32, 4>& bits) {
  RandomBlock block;
  for (int k = 0; k < 4; ++k) block[k] = Recorder::current().read(bits[k].handle());
  return block;
}

Value held(ir::Expr value) { return {Recorder::current().hold(value), value.type()}; }

DType require_float(DType type) {
  if (is_float(type)) return type;
  refuse(fmt::format("these random numbers cannot have the type {}.", to_string(type)),
         "ask for a float type, or use lw::random::integer_from.");
}

}  // namespace

Value detail::test_value(FloatTest test, const Value& x) {
  constexpr Function functions[] = {Function::isnan, Function::isinf, Function::isfinite,
                                    Function::signbit};
  return apply_elementwise(functions[static_cast<int>(test)], x);
}

Value detail::update_element(Atomic kind, Handle element, DType type, const TypedOperand& value,
                             const TypedOperand& expected) {
  if (size_of(type) < 4) {
    refuse(fmt::format("an atomic needs a 32- or 64-bit type, and is given {}.",
                       lanewise::to_string(type)),
           "use a wider array.");
  }
  if (is_float(type) &&
      (kind == Atomic::bit_and || kind == Atomic::bit_or || kind == Atomic::bit_xor)) {
    refuse(fmt::format("an atomic that takes integers is given {}.", lanewise::to_string(type)),
           "use an integer array.");
  }
  return {atomic(kind, element, value.as(type), expected.as(type)), type};
}

Value atomic_load(Value&& element) {
  return update_element(Atomic::load, element.handle(), element.dtype(), 0, 0);
}

Value random::uniform_from(const Vec<U32, 4>& bits, DType type) {
  return held(detail::uniform_from(block_of(bits), require_float(type)));
}

Value random::normal_from(const Vec<U32, 4>& bits, DType type) {
  return held(detail::normal_from(block_of(bits), require_float(type)));
}

Value random::integer_from(const Vec<U32, 4>& bits, const Value& low, const Value& last) {
  if (!is_integer(low.dtype()) || last.dtype() != low.dtype()) {
    refuse(fmt::format("random::integer_from is given bounds of {} and {}.", to_string(low.dtype()),
                       to_string(last.dtype())),
           "lw::cast both to one integer type.");
  }
  Recorder& recorder = Recorder::current();
  const RandomBlock block = block_of(bits);
  const ir::Expr first = recorder.read(low.handle());
  return held(detail::integer_from(block, first, recorder.read(last.handle())));
}

}  // namespace lanewise
