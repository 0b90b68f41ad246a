#include "backends/cuda/addresses.hpp"

#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

/// Values of `CUpointer_attribute`.
enum PointerAttribute : std::uint8_t {
  memory_type = 2,
  device_pointer = 3,
  is_managed = 8,
  device_ordinal = 9,
  range_start = 11,
  range_size = 12,
};
constexpr std::uint64_t device_memory = 2;

/// The driver fills the low bytes.
std::optional<std::uint64_t> ask(const Driver& driver, PointerAttribute attribute,
                                 Address address) {
  std::uint64_t value = 0;
  if (driver.pointer_attribute == nullptr ||
      driver.pointer_attribute(&value, attribute, address) != success)
    return std::nullopt;
  return value;
}

}  // namespace

std::optional<int> gpu_holding(const Driver& driver, Address address) {
  const std::optional<std::uint64_t> ordinal = ask(driver, device_ordinal, address);
  return ordinal ? std::optional(static_cast<int>(*ordinal)) : std::nullopt;
}

Address reach_from(const Context& context, int gpu, Address address, std::uint64_t bytes) {
  const Driver& driver = context.driver;
  if (driver.pointer_attribute == nullptr) return address;
  const Current current(context);
  const int holder = gpu_holding(driver, address).value_or(gpu);
  if (holder != gpu && ask(driver, memory_type, address) == device_memory &&
      ask(driver, is_managed, address) == 0) {
    throw ValueError(
        fmt::format("the address {:#x} is on cuda:{}, and not on cuda:{}.", address, holder, gpu),
        "give the device that holds it.");
  }
  const std::optional<Address> seen = ask(driver, device_pointer, address);
  if (!seen) {
    throw ValueError(fmt::format("cuda:{} cannot reach the address {:#x}.", gpu, address),
                     "give memory from cudaMalloc, cudaMallocHost or cudaHostRegister, or use the "
                     "device \"cpu\" "
                     "for ordinary host memory.");
  }
  const std::uint64_t start = ask(driver, range_start, address).value_or(0);
  const std::uint64_t size = ask(driver, range_size, address).value_or(0);
  const bool has_range = address >= start && address - start < size;
  // A range may be reserved and not mapped to its end, so the last byte is asked for too.
  if ((has_range && bytes > size - (address - start)) ||
      !ask(driver, device_pointer, address + bytes - 1)) {
    throw ValueError(fmt::format("{} bytes from the address {:#x} pass the end of its allocation.",
                                 bytes, address),
                     "give the array's real shape, and its strides in elements.");
  }
  return *seen;
}

}  // namespace lanewise::detail::cuda
