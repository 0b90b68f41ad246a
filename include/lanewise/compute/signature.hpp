// Reads a kernel's parameters from its function's type, and describes its arguments. Internal.
#pragma once

#include "lanewise/compute/buffer.hpp"
#include "lanewise/compute/bundle.hpp"
#include "lanewise/lang/array.hpp"
#include "lanewise/runtime/kernel_options.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

template <class P>
struct ParameterOf {
  static_assert(
      never<P>,
      "lanewise: this is not a kernel's parameter type. Fix: use lw::F32, lw::I32 or another "
      "lw::Var for a value, lw::In, lw::Out or lw::InOut for an array, and LANEWISE_ARRAYS for a "
      "struct of those.");
  // Declared, so that the compiler reports nothing after the reason.
  static Parameter describe();
  static P make(int position);
};

template <class T>
struct ParameterOf<Var<T>> {
  static Parameter describe() { return {Role::value, &element_of<T>(), 0}; }
  static Var<T> make(int position) {
    Handle fields[sizeof(T)];
    for (std::size_t k = 0; k < element_of<T>().fields.size(); ++k)
      fields[k] = parameter_value(position, static_cast<int>(k));
    return from_fields<T>(fields);
  }
};

template <class P, class T, int Rank, Role Use>
struct ArrayParameter {
  static Parameter describe() { return {Use, &element_of<T>(), Rank}; }
  static P make(int position) { return P(parameter_array(position)); }
};
template <class T, int Rank>
struct ParameterOf<In<T, Rank>> : ArrayParameter<In<T, Rank>, T, Rank, Role::in> {};
template <class T, int Rank>
struct ParameterOf<Out<T, Rank>> : ArrayParameter<Out<T, Rank>, T, Rank, Role::out> {};
template <class T, int Rank>
struct ParameterOf<InOut<T, Rank>> : ArrayParameter<InOut<T, Rank>, T, Rank, Role::inout> {};

template <class Result, class... Ps>
struct Signature {
  static ParameterList describe() {
    static_assert(
        std::is_void_v<Result>,
        "lanewise: a kernel returns nothing. Fix: store results in an lw::Out parameter.");
    ParameterList list;
    ((list.add(ParameterOf<Ps>::describe(), {}), ++list.owner), ...);
    return list;
  }

  template <class Function>
  static void call(void* function) {
    [[maybe_unused]] int next = 0;
    [[maybe_unused]] const int firsts[] = {take_positions<Ps>(next)..., 0};
    [&]<int... Position>(std::integer_sequence<int, Position...>) {
      // Named, so that the function may take them by reference.
      [&](auto... values) {
        (*static_cast<Function*>(function))(values...);
      }(ParameterOf<Ps>::make(firsts[Position])...);
    }(std::make_integer_sequence<int, sizeof...(Ps)>());
  }
};

template <class Result, class... Ps>
Signature<Result, std::remove_cvref_t<Ps>...> signature_of(Result (*)(Ps...));
template <class Result, class Class, class... Ps>
Signature<Result, std::remove_cvref_t<Ps>...> signature_of(Result (Class::*)(Ps...));
template <class Result, class Class, class... Ps>
Signature<Result, std::remove_cvref_t<Ps>...> signature_of(Result (Class::*)(Ps...) const);
template <class Function>
decltype(signature_of(&Function::operator())) signature_of(const Function&);

/// A function or lambda whose parameters have stated types.
template <class Function>
concept KernelFunction = requires(Function function) { signature_of(function); };

template <class T>
Argument argument_of(const HostView<T>& view) {
  return {.kind = Argument::Kind::host_array,
          .element = &element_of<std::remove_const_t<T>>(),
          .data = view.origin(),
          .layout = &view.layout()};
}

template <class T>
Argument argument_of(const T& value) {
  if constexpr (Scalar<T>) {
    return {.kind = Argument::Kind::number, .number = value};
  } else if constexpr (std::is_base_of_v<BufferBase, T>) {
    return {.kind = Argument::Kind::array, .array = &value.array()};
  } else if constexpr (std::is_same_v<T, ArrayRef>) {
    return {.kind = Argument::Kind::array, .array = &value};
  } else if constexpr (HostRange<const T>) {
    return {.kind = Argument::Kind::host_array,
            .element = &element_of<std::remove_const_t<RangeElement<const T>>>(),
            .data = value.data(),
            .count = value.size()};
  } else {
    return {.kind = Argument::Kind::record, .element = &element_of<T>(), .data = &value};
  }
}

/// A tensor as the memory behind it, and anything else as it is.
template <class T>
decltype(auto) evaluated(const T& value) {
  if constexpr (requires { value.evaluated(); }) {
    return value.evaluated();
  } else {
    return value;
  }
}

/// Where `run` puts one result: `resize(vector, count)` gives the address.
struct ResultSink {
  const ElementType* element;
  void* vector;
  void* (*resize)(void*, std::size_t);
};

template <class T>
ResultSink sink_for(std::vector<Staged<T>>& vector) {
  return {&element_of<T>(), &vector, [](void* target, std::size_t count) -> void* {
            auto& values = *static_cast<std::vector<Staged<T>>*>(target);
            values = host_vector<Staged<T>>(count);
            return values.data();
          }};
}

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
