#include "compute/host_transfers.hpp"

#include <cstring>

#include "lanewise/core/host_vector.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {
namespace {

bool overlaps(const ArrayRef& array, const void* host) {
  const Place origin = origin_of(array);
  const Memory& memory = *origin.memory;
  // A GPU's managed memory has one address on both sides.
  const std::uint64_t base =
      memory.host != nullptr ? reinterpret_cast<std::uintptr_t>(memory.host) : memory.address;
  const std::uint64_t own = base + origin.offset;
  const std::uint64_t other = reinterpret_cast<std::uintptr_t>(host);
  return base != 0 && (own < other ? other - own : own - other) < bytes_in(array);
}

}  // namespace

void write_from_host(const ArrayRef& target, const void* source) {
  if (Observer* const following = observer(); following && following->follows(*target.allocation)) {
    const ArrayRef constants =
        allocate_array(target.allocation->device, *target.element, target.layout.shape);
    upload_array(constants, source);
    return following->copy(target, constants);
  }
  if (!overlaps(target, source)) return upload_array(target, source);
  const auto* first = static_cast<const std::byte*>(source);
  const auto copy = host_vector<std::byte>(first, first + bytes_in(target));
  upload_array(target, copy.data());
}

void read_to_host(void* target, const ArrayRef& source) {
  if (!overlaps(source, target)) return download_array(target, source);
  auto copy = host_vector<std::byte>(bytes_in(source));
  download_array(copy.data(), source);
  std::memcpy(target, copy.data(), copy.size());
}

}  // namespace lanewise::detail
