// A tensor's handle, and its traffic with the host.
#include "lanewise/tensor/tensor.hpp"

#include "compute/host_transfers.hpp"
#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/single_element.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/operands/host_numbers.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise {

using namespace detail;

void detail::require_dtype(DType has, DType wanted, const char* action) {
  if (has == wanted) return;
  throw TypeError(fmt::format("{}: the tensor holds {}, and the host side {}.", action,
                              to_string(has), to_string(wanted)),
                  "use the same type, or convert with lw::astype.");
}

HostArray HostArray::as(const Shape& shape) const {
  if (flat) return {origin, type, layout_for(layout.shape.size(), shape)};
  if (layout.shape == shape) return *this;
  throw ValueError(fmt::format("a host array of shape {} is used for the shape {}.",
                               to_string(layout.shape), to_string(shape)),
                   "make the shapes equal.");
}

void PendingCopy::get() const {
  copy_elements(target_.origin, target_.layout, download_.wait(),
                Layout::contiguous(target_.layout.shape), size_of(target_.type));
}

Tensor::Tensor(std::shared_ptr<Storage> storage, const Layout& layout, bool writable,
               bool is_complex)
    : storage_(std::move(storage)), layout_(layout), writable_(writable), is_complex_(is_complex) {
  if (layout_.is_empty()) layout_.offset = 0;  // It may have pointed past the memory.
}

const std::shared_ptr<Storage>& Tensor::storage() const {
  if (storage_ == nullptr)
    throw ValueError(
        "a tensor is used that holds nothing: it was never assigned, or was moved from.",
        "assign a tensor to it first.");
  return storage_;
}

const Layout& Tensor::layout() const {
  storage();
  return layout_;
}

DType Tensor::dtype() const {
  return is_complex_ ? promote(storage()->type, complex64) : storage()->type;
}

Tensor Tensor::part(int which) const { return which == 0 ? real(*this) : imag(*this); }

Device Tensor::device() const { return Device(storage()->device); }

ArrayRef Tensor::packed(DType wanted) const {
  require_dtype(dtype(), wanted, "reading");
  return contiguous(*this).evaluated();
}

ArrayRef Tensor::as_buffer(DType wanted) const {
  require_dtype(dtype(), wanted, "buffer");
  if (!layout_.is_contiguous()) {
    throw ValueError(
        fmt::format("a tensor of shape {} and strides {} is not contiguous, as a buffer is.",
                    to_string(shape()), to_string(strides())),
        "call lw::contiguous on it first, which copies.");
  }
  ArrayRef array = evaluated();
  array.layout = Layout::contiguous(shape(), layout_.offset);
  return array;
}

Bits Tensor::only_element(DType wanted) const {
  if (size() != 1)
    throw ValueError(
        fmt::format("item needs one element, but the tensor has the shape {}.", to_string(shape())),
        "index or reduce it first.");
  tensor::require_kept_parts(dtype(), wanted, "item");
  if (is_complex_) return (*this != 0).only_element(wanted);
  std::optional<Unobserved> whole_number;  // It has no derivative.
  if (!is_float(wanted)) whole_number.emplace();
  const Number value = tensor::read_element(*this);
  if (becomes_infinite(value, wanted)) {
    throw ValueError(
        fmt::format("item: the number {} does not fit {}.", to_string(value), to_string(wanted)),
        "ask for a wider type.");
  }
  return tensor::stored_as(value, wanted, "item").bits;
}

void Tensor::write_host(const HostArray& host) const {
  require_dtype(dtype(), host.type, "write");
  const HostArray source = host.as(shape());
  if (!writable_ || !layout_.is_contiguous()) return assign(tensor_from_host(source, device()));
  std::vector<std::byte> spare;
  write_from_host(evaluated(),
                  packed_elements(source.origin, source.layout, size_of(source.type), spare));
}

void Tensor::read_host(const HostArray& host) const {
  const HostArray target = host.as(shape());
  const ArrayRef source = packed(host.type);
  if (target.layout.is_contiguous()) return read_to_host(target.origin, source);
  auto bytes = host_vector<std::byte>(size() * size_of(host.type));
  download_array(bytes.data(), source);
  copy_elements(target.origin, target.layout, bytes.data(), Layout::contiguous(shape()),
                size_of(host.type));
}

Tensor Tensor::to(const Device& target) const {
  if (target == device()) return *this;
  if (tensor::TensorObserver* const following = tensor::observer_of(*this)) {
    if (is_complex_) return view_as_complex(view_as_real(*this).to(target));
    return following->move(*this, target);
  }
  auto bytes = detail::host_vector<std::byte>(size() * size_of(dtype()));
  const HostArray host{bytes.data(), dtype(), Layout::contiguous(shape())};
  read_host(host);
  return tensor_from_host(host, target);
}

}  // namespace lanewise
