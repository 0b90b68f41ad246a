// Works out the sizes of WGSL's types, and the constant expressions that they depend on.
#pragma once

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/wgsl_module.hpp"

namespace lanewise::detail::foreign {

class WgslSizes {
 public:
  explicit WgslSizes(const WgslModule& module) : module_(module) {}

  /// Gives the overrides that have a value that value, from now on.
  void use(const std::vector<Override>& overrides);
  /// The value of an expression that must be a whole number from 0 to 2^31 - 1.
  int count(Tokens expression, int line);
  /// The bytes that a variable takes. An array without a count has one element.
  std::uint64_t bytes_of(const Declaration& variable) {
    return extent_of(variable.type, variable.line).bytes;
  }
  TypeSet types_in(const Declaration& variable) {
    return extent_of(variable.type, variable.line).types;
  }

 private:
  struct Extent {
    std::uint64_t bytes, alignment;
    TypeSet types = {};
  };
  struct Quantity {
    double value;
    bool whole;
  };
  class Descent;

  Extent extent_of(Tokens type, int line);
  Extent extent_of_named(const Declaration& type);
  Extent extent_of_record(const Declaration& record);
  Extent extent_of_built_in(std::string_view name, const std::vector<Tokens>& parameters, int line);

  Quantity evaluate(Tokens expression, int line);
  Quantity read_binary(Tokens& rest, int line, std::size_t level);
  Quantity read_operand(Tokens& rest, int line);
  Quantity call(std::string_view name, const std::vector<Tokens>& arguments, int line);
  Quantity value_of(const Declaration& constant);
  [[noreturn]] void give_up(int line) const;

  const WgslModule& module_;
  std::map<std::string, double, std::less<>> given_;
  std::map<std::string_view, Extent> named_types_;
  std::map<std::string_view, Quantity> constants_;
  int depth_ = 0;
};

}  // namespace lanewise::detail::foreign
