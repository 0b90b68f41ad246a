// What the scheduler gives: kernels in order, and the arrays that they make and let go.
#pragma once

#include <memory>
#include <string>

#include "tensor/schedule/body.hpp"
#include "tensor/schedule/form.hpp"
#include "tensor/schedule/products/form.hpp"

namespace lanewise::detail::tensor {

struct Launch {
  struct Result {
    int array;
    int reuses = -1;  // The dead input whose memory it takes.
  };
  struct Given {
    int input;
    DType type;
  };

  /// The vertex, if it is a matrix product. It then has no form.
  int product = -1;
  /// Set if the product's kernel has other work too. The vertex is then its last result.
  std::optional<TiledProduct> fused = {};
  /// Set for a Fourier transform, which may take several kernels. It then has no form.
  std::shared_ptr<const PlannedTransform> transform = {};
  const char* name = "";
  Form form = {};
  /// Without a group it counts lanes, and else groups.
  Shape group = {}, counts = {};

  // Its arguments, in order.
  std::vector<int> read = {}, written = {};
  std::vector<int> sources = {};  // Inputs of the graph.
  std::vector<Number> sizes = {};
  std::vector<Given> numbers = {};

  std::vector<Result> results = {};
  /// The arrays that no later launch uses.
  std::vector<int> last_uses = {};

  std::string summary = {};
  double bytes_read = 0, bytes_written = 0;
};

struct Plan {
  std::vector<ArrayInfo> arrays;
  std::vector<Launch> launches;
};

/// A line for each kernel.
std::string to_string(const Plan& plan);

}  // namespace lanewise::detail::tensor
