// The names that compilers give to functions, variables and types.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lanewise::detail::cuda_source {

bool is_name_part(char c);

/// Splits at the commas that no brackets enclose.
std::vector<std::string> split_list(std::string_view list);

/// A function as a source at file scope would name it.
struct FunctionName {
  std::string name;        // Such as "ocean::step<float>".
  std::string parameters;  // Such as "(int, float*)", or "".

  /// Splits an entry, or what `readable` gives.
  static FunctionName parse(std::string_view text);
  /// Such as "step".
  std::string bare() const;
};

/// A symbol as it is spelled in a source, without anonymous namespaces and a result's type.
std::string readable(std::string_view symbol);

/// The one among `kernels` whose address is the first template argument of `marker`, or "".
std::string_view kernel_in(std::string_view marker, std::span<const std::string_view> kernels);

}  // namespace lanewise::detail::cuda_source
