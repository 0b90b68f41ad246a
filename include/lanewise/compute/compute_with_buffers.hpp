// `compute_with_buffers`: host arrays in and out of a shader in one call, by wgpu-py's rules.
#pragma once

#include <cstring>
#include <map>

#include "lanewise/compute/kernel.hpp"
#include "lanewise/compute/shader.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// An output's binding and size. A format is one of b B h H i I e f, as in Python's `struct`.
/// Throws `ValueError` for any other, and for a size that is not positive.
class OutputSpec {
 public:
  /// `{1, 400}`: a number of bytes.
  template <detail::Integer T>
  OutputSpec(int binding, T bytes) : OutputSpec(binding, Shape(bytes), 'B') {}
  /// `{1, {10, 10}, 'i'}`.
  OutputSpec(int binding, const Shape& shape, char format);
  /// `{1, "10x10xi"}`.
  OutputSpec(int binding, std::string_view text);

  /// What it was made from. A number of bytes is one axis of uint8.
  int binding() const { return binding_; }
  const Shape& shape() const { return shape_; }
  DType type() const { return type_; }

 private:
  int binding_;
  Shape shape_;
  DType type_ = uint8;
};

/// One output, back on the host.
struct ComputedArray {
  DType dtype = uint8;
  Shape shape;
  std::vector<std::byte> bytes;

  /// The bytes as elements of any plain type. Throws `TypeError` unless they make whole ones.
  template <class T>
  std::vector<T> as() const {
    static_assert(std::is_trivially_copyable_v<T>,
                  "lanewise: this type is not plain data. Fix: use a number or a plain struct.");
    auto values = detail::host_vector<detail::Staged<T>>(count_of(sizeof(T)));
    if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return detail::unstage<T>(std::move(values));
  }

 private:
  std::size_t count_of(std::size_t element_bytes) const;
};

/// The options of `compute_with_buffers`.
struct ComputeOptions {
  /// Workgroups. Without it: the first output's first size, or its number of bytes.
  std::optional<Xyz> n = {};
};

/// Runs a shader and waits. Outputs start as zeros. A binding that is both an input and an output
/// starts as a copy of the input. The shader must declare the outputs writable, and no others.
std::map<int, ComputedArray> compute_with_buffers(const std::vector<ShaderArgument>& inputs,
                                                  const std::vector<OutputSpec>& outputs,
                                                  const Shader& shader,
                                                  const ComputeOptions& options = {});

/// The same for a kernel, on the default device. Bindings are its parameters' positions, and x is
/// its last axis. If it states no group size, a workgroup is one lane.
std::map<int, ComputedArray> compute_with_buffers(const std::vector<ShaderArgument>& inputs,
                                                  const std::vector<OutputSpec>& outputs,
                                                  const Kernel& kernel,
                                                  const ComputeOptions& options = {});

namespace detail {

/// By pyshader's rules. Parameter `k`, an array of rank 1, has the binding `bindings[k]`. It takes
/// any bytes as its elements, and is empty if the call leaves it out.
std::map<int, ComputedArray> compute_leniently(const std::vector<ShaderArgument>& inputs,
                                               const std::vector<OutputSpec>& outputs,
                                               const Kernel& kernel, std::span<const int> bindings,
                                               const ComputeOptions& options);

}  // namespace detail
}  // namespace lanewise
LANEWISE_EXPORT_END
