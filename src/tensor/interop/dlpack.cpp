#include "lanewise/tensor/dlpack.hpp"

#include <algorithm>
#include <array>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "runtime/work/borrowed_arrays.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/waits.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/interop/dlpack_abi.hpp"
#include "tensor/interop/dlpack_import.hpp"

namespace lanewise {
namespace {

using namespace detail;

constexpr dlpack::Type dlpack_type(DType type) {
  using dlpack::Type;
  const Type::Code code = type == bool_      ? Type::boolean
                          : type == bfloat16 ? Type::bfloat
                          : is_complex(type) ? Type::complex
                          : is_float(type)   ? Type::float_
                          : is_signed(type)  ? Type::signed_
                                             : Type::unsigned_;
  return {code, static_cast<std::uint8_t>(bits_of(type)), 1};
}

DType own_type(dlpack::Type given) {
  static constexpr auto known = [] {
    std::array<dlpack::Type, dtype_count> types{};
    for (int k = 0; k < dtype_count; ++k) types[k] = dlpack_type(static_cast<DType>(k));
    return types;
  }();
  if (const auto* found = std::ranges::find(known, given); found != known.end())
    return static_cast<DType>(found - known.begin());
  throw TypeError(
      fmt::format("a DLPack tensor has the type code {}, with {} bits and {} lanes.",
                  static_cast<int>(given.code), given.bits, given.lanes),
      "convert it to bools, integers, floats of 16 bits or more, complex64 or complex128.");
}

/// Queues all that the consumer must see, and orders it before the consumer's work.
ArrayRef hand_over(const Tensor& x, const DLPackOptions& options) {
  DeviceState& device = x.device().state();
  require_may_wait(device);
  ArrayRef array = x.evaluated();
  share_array(array);
  if (device.backend->runs_on_host || !options.stream) return array;
  const std::lock_guard lock(device.mutex);
  Queue& queue = *ThreadChoice::route(device).stream.queue;
  if (*options.stream != queue.native_handle())
    device.backend->wrap_queue(*options.stream)->wait(*queue.signal(false));
  return array;
}

/// The consumer may have left work on the memory in the driver's default stream. The device's own
/// default stream follows that one, so the memory's next owner is made to follow it in turn.
void take_back(const ArrayRef& array) noexcept {
  DeviceState& device = array.allocation->device;
  if (device.backend->runs_on_host || device.is_out_of_reach()) return;
  try {
    const std::lock_guard lock(device.mutex);
    ++device.default_stream().submitted;
    device.default_stream().touch(*array.allocation->block, false, false);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver has shut down.
  }
}

template <class Managed>
Managed* make_managed(const Tensor& x, const DLPackOptions& options) {
  struct Export {
    ArrayRef array;
    Managed managed{};
  };
  auto* const owner = new Export{hand_over(x, options)};
  const Layout& layout = owner->array.layout;
  const Place origin = origin_of(owner->array);
  // Most consumers ignore `byte_offset` or refuse it.
  owner->managed.view = {reinterpret_cast<void*>(origin.memory->address + origin.offset),
                         dlpack::place_of(x.device()),
                         layout.shape.rank(),
                         dlpack_type(x.dtype()),
                         layout.shape.begin(),
                         layout.strides.begin(),
                         0};
  owner->managed.context = owner;
  owner->managed.deleter = [](Managed* managed) {
    const std::unique_ptr<Export> ended(static_cast<Export*>(managed->context));
    take_back(ended->array);
  };
  return &owner->managed;
}

Shape shape_of(const dlpack::View& view) {
  if (view.rank < 0 || view.rank > max_rank) {
    throw ValueError(
        fmt::format("a DLPack tensor has {} axes, and the limit is {}.", view.rank, max_rank),
        "merge some axes first.");
  }
  Shape shape;
  for (int axis = 0; axis < view.rank; ++axis) shape.push_back(view.shape[axis]);
  return shape;
}

Tensor borrow_view(const dlpack::View& view, std::shared_ptr<void> lender, bool writable,
                   Peer* peer) {
  DeviceState& device = dlpack::device_at(view.place).state();
  device.require_usable();
  device.pool.borrowed.give_back();
  const ArrayRef array = dlpack::array_over(view, device, std::move(lender), writable);
  if (array.layout.is_empty()) return Storage::wrap(array);
  array.allocation->peer = peer;
  note_arrival(array);
  return Storage::wrap(array);
}

/// It keeps the peer alive too.
template <class Managed>
std::shared_ptr<Managed> own(Managed* managed, const std::shared_ptr<Peer>& peer) {
  if (managed == nullptr)
    throw ValueError("from_dlpack is given a null pointer.", "pass what the producer returned.");
  return {managed, [peer](Managed* ended) {
            if (ended->deleter != nullptr) ended->deleter(ended);
          }};
}

}  // namespace

ArrayRef dlpack::array_over(const View& view, DeviceState& device, std::shared_ptr<void> lender,
                            bool writable) {
  const DType type = own_type(view.type);
  const Layout layout = borrowed_layout(shape_of(view), view.strides, size_of(type));
  if (layout.is_empty()) return allocate_array(device, scalar_element(type), layout.shape);
  const std::uint64_t origin = reinterpret_cast<std::uintptr_t>(view.data) + view.byte_offset;
  if (view.data == nullptr || origin % size_of(type) != 0) {
    throw ValueError(
        fmt::format("a DLPack tensor of {} starts at the address {:#x}.", to_string(type), origin),
        "copy it into memory that is aligned to the size of an element.");
  }
  return borrow_array(device, scalar_element(type), origin, layout, std::move(lender), writable);
}

Tensor dlpack::borrow(Versioned* managed, const std::shared_ptr<Peer>& peer) {
  const auto lender = own(managed, peer);
  if (lender->major != 1) {
    throw Unsupported(fmt::format("a DLPack tensor has the version {}.{}, and not 1.x.",
                                  lender->major, lender->minor),
                      "ask its library for version 1.");
  }
  return borrow_view(lender->view, lender, (lender->flags & Versioned::read_only) == 0, peer.get());
}

Tensor dlpack::borrow(Unversioned* managed, const std::shared_ptr<Peer>& peer) {
  const auto lender = own(managed, peer);
  return borrow_view(lender->view, lender, true, peer.get());
}

DLManagedTensorVersioned* to_dlpack(const Tensor& x, const DLPackOptions& options) {
  auto* const managed = make_managed<dlpack::Versioned>(x, options);
  managed->major = 1;
  managed->flags = x.is_writable() ? 0 : dlpack::Versioned::read_only;
  return reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

DLManagedTensor* to_dlpack_unversioned(const Tensor& x, const DLPackOptions& options) {
  if (!x.is_writable()) {
    throw Unsupported("a read-only tensor is given to a consumer from before DLPack 1.0.",
                      "give it a copy, because it cannot be told not to write.");
  }
  return reinterpret_cast<DLManagedTensor*>(make_managed<dlpack::Unversioned>(x, options));
}

Tensor from_dlpack(DLManagedTensorVersioned* managed) {
  return dlpack::borrow(reinterpret_cast<dlpack::Versioned*>(managed), nullptr);
}

Tensor from_dlpack(DLManagedTensor* managed) {
  return dlpack::borrow(reinterpret_cast<dlpack::Unversioned*>(managed), nullptr);
}

}  // namespace lanewise
