// PyTorch and CuPy, as peers whose current streams Lanewise keeps order with.
#pragma once

#include "bindings/convert.hpp"
#include "runtime/device/peers.hpp"
#include "tensor/interop/dlpack_abi.hpp"

namespace lanewise::python {

/// The table that an array's class may offer since DLPack 1.2. Its functions give 0 for success.
struct ExchangeApi {
  std::uint32_t major, minor;
  void* earlier_version;
  void* allocate;
  int (*export_unordered)(void* object, detail::dlpack::Versioned** managed);
  void* import_managed;
  void* view_of;
  int (*current_stream)(detail::dlpack::Place::Type type, std::int32_t ordinal, void** stream);
};

/// It is never destroyed. Calls that `Peer` does not have need the GIL.
class Library : public detail::Peer {
 public:
  /// Null unless it is one of the two, and has been imported.
  static Library* named(std::string_view name);
  static Library* of(nb::handle array);

  void add_streams(detail::DeviceState& device, Streams& streams) override;
  /// Tells the library that one of its arrays is written, so that autograd can refuse a stale one.
  void note_write_to(nb::handle array) const;
  /// Throws unless the array's memory holds its values as they are.
  void require_plain(nb::handle array) const;
  /// The peer for an array that is borrowed for longer than a launch.
  std::shared_ptr<detail::Peer> peer_for(nb::handle array);
  /// Makes it a peer of memory that is given to it.
  void share(detail::Allocation& allocation);

  const ExchangeApi* api = nullptr;

 private:
  explicit Library(nb::handle description);

  nb::object array_type_;
  nb::object current_stream_;
  nb::object note_write_;
  nb::object is_negated_;
};

}  // namespace lanewise::python
