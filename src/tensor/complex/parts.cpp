// Between a complex tensor and its parts.
#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/memory/observer.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/host_numbers.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

Layout layout_of_part(const Tensor& z, int part) {
  Layout layout = z.layout();
  for (int axis = 0; axis < z.rank(); ++axis) layout.strides[axis] *= 2;
  layout.offset = 2 * layout.offset + part;
  return layout;
}

/// If nothing else can see or change them.
std::optional<ComplexParts> operands_of_join(const Tensor& z) {
  Storage& storage = *z.storage();
  storage.device.require_usable();
  // Derivatives follow the join, and a recorded graph reads it at each replay.
  if (observer() != nullptr || is_recording()) return std::nullopt;
  const auto re = std::make_shared<Storage>(storage.graph, storage.type);
  const auto im = std::make_shared<Storage>(storage.graph, storage.type);
  const auto lock = storage.graph.lock();
  const Node& node = *storage.node;
  const int last = node.shape.rank() - 1;
  if (node.operation.kind != Kind::join || node.operation.axes[0] != last ||
      node.shape[last] != 2 || node.operands.size() != 2 || node.recording != 0)
    return std::nullopt;
  for (const Edge& edge : node.operands) {
    const Node& source = *edge.source;
    if (source.is_stored() || source.handles != 0 || source.type != node.type ||
        !edge.view.is_contiguous())
      return std::nullopt;
  }
  const auto part = [&](const std::shared_ptr<Storage>& own, const Edge& edge) {
    own->node = edge.source;
    ++edge.source->handles;
    return Tensor(own, {z.shape(), z.strides(), z.layout().offset + edge.view.offset}, false);
  };
  return ComplexParts{part(re, node.operands[0]), part(im, node.operands[1])};
}

}  // namespace

ComplexParts tensor::parts_of(const Tensor& z) {
  if (std::optional<ComplexParts> direct =
          is_complex(z.dtype()) ? operands_of_join(z) : std::nullopt)
    return *std::move(direct);
  return {real(z), imag(z)};
}

Tensor tensor::joined(const Tensor& re, const Tensor& im) {
  const auto column = [](const Tensor& part) {
    return part.rank() < max_rank ? expand_dims(part, -1) : reshape(part, {part.size(), 1});
  };
  const Tensor pairs = concat({column(re), column(im)}, -1);
  return {pairs.storage(), Layout::contiguous(re.shape()), true, true};
}

Tensor real(const Tensor& z) {
  return is_complex(z.dtype()) ? Tensor(z.storage(), layout_of_part(z, 0), z.is_writable()) : z;
}

Tensor imag(const Tensor& z) {
  if (is_complex(z.dtype())) return {z.storage(), layout_of_part(z, 1), z.is_writable()};
  const Tensor nothing = broadcast_to(zeros({}, z.dtype(), z.device()), z.shape());
  return nothing.viewed(nothing.layout(), false);
}

Tensor conj(const Tensor& z) {
  if (!is_complex(z.dtype())) return copy_of(z);
  return as_one_operation([&] {
    const ComplexParts parts = parts_of(z);
    return joined(parts.re, -parts.im);
  });
}

Tensor angle(const Tensor& z) {
  const ComplexParts parts = parts_of(z);
  return atan2(parts.im, parts.re);
}

Tensor make_complex(TensorOperand re, TensorOperand im) {
  constexpr const char* action = "make_complex";
  if (re.is_number && im.is_number)
    throw TypeError("make_complex is given two numbers.", "make one a tensor, or use lw::full.");
  for (const TensorOperand* part : {&re, &im}) require_real(type_of(*part), action);
  const DType type = part_type(complex_meeting_type(std::array{re, im}));
  const Device device = (re.is_number ? im : re).tensor.device();
  return as_one_operation([&] {
    const auto typed = [&](const TensorOperand& part) {
      return part.is_number ? full({}, stored_as(part, type, action), type, device)
                            : converted(part.tensor, type);
    };
    const std::vector<Tensor> parts = broadcast_arrays({typed(re), typed(im)});
    require_same_device(parts[0], parts[1], action);
    return joined(parts[0], parts[1]);
  });
}

Tensor view_as_real(const Tensor& z) {
  if (!is_complex(z.dtype())) {
    throw TypeError(fmt::format("view_as_real is given {}.", to_string(z.dtype())),
                    "pass a complex tensor.");
  }
  Layout layout = layout_of_part(z, 0);
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return {z.storage(), layout, z.is_writable()};
}

Tensor view_as_complex(const Tensor& x) {
  const int last = x.rank() - 1;
  if ((x.dtype() != float32 && x.dtype() != float64) || last < 0 || x.shape()[last] != 2) {
    throw TypeError(fmt::format("view_as_complex is given {} with the shape {}.",
                                to_string(x.dtype()), to_string(x.shape())),
                    "pass float32 or float64, with a last axis of size 2.");
  }
  Layout layout{{}, {}, x.layout().offset / 2};
  bool lies_in_pairs = x.strides()[last] == 1 && x.layout().offset % 2 == 0;
  for (int axis = 0; axis < last; ++axis) {
    layout.shape.push_back(x.shape()[axis]);
    layout.strides.push_back(x.strides()[axis] / 2);
    lies_in_pairs &= x.shape()[axis] == 1 || x.strides()[axis] % 2 == 0;
  }
  if (const auto lock = x.storage()->graph.lock(); x.storage()->node->is_stored())
    lies_in_pairs &=
        x.storage()->node->allocation->block->memory->address % (2 * size_of(x.dtype())) == 0;
  if (lies_in_pairs || x.size() == 0) return {x.storage(), layout, x.is_writable(), true};
  return view_as_complex(copy_of(x));
}

}  // namespace lanewise
