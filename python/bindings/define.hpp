// Binds a plain C++ function: its arguments are read with the GIL, and it runs without.
//
//   define(module, "flip", +[](Tensor x, Axes axis) { return flip(x, axis); },
//          "x"_a, nb::kw_only(), "axis"_a = nb::none(), "Reverses the order along axes.");
//
// Each parameter's type needs a `Reader`.
#pragma once

#include <tuple>

#include "bindings/convert.hpp"
#include "bindings/gil.hpp"
#include "bindings/subjects.hpp"

namespace lanewise::python {

using namespace nb::literals;

template <class Result, class... Parameters>
auto reading(const char* name, Result (*function)(Parameters...)) {
  return [name, function](Given<std::decay_t<Parameters>>... given) {
    std::tuple<std::decay_t<Parameters>...> values{given.read(name)...};
    const WithoutGil released;
    return std::apply(function, std::move(values));
  };
}

/// `scope` is a module, or a class whose `Reader` serves the first parameter.
template <class Scope, class Function, class... Extra>
void define(Scope& scope, const char* name, Function function, const Extra&... extra) {
  scope.def(name, reading(name, function), extra...);
}

}  // namespace lanewise::python
