#include "runtime/reports/reports.hpp"

#include <mutex>
#include <unordered_map>

#include "core/format_numbers.hpp"
#include "core/report.hpp"
#include "ir/report_format.hpp"

namespace lanewise::detail {
namespace {

namespace record = ir::fault_record;
using Words = std::span<const std::uint32_t>;
using lanewise::to_string;

struct Registry {
  std::mutex mutex;
  std::unordered_map<std::uint32_t, const ir::Interface*> kernels;
  std::uint32_t last_id = 0;
};

Registry& registry() {
  static auto& instance = *new Registry;  // Faults are also reported at exit.
  return instance;
}

/// The kernel of a report, once its site is known to exist.
const ir::Interface& kernel_of(std::uint32_t id, std::uint32_t site) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(id);
  if (found == registry().kernels.end() || site >= found->second->sites.size()) {
    throw DeviceError("a kernel's report is damaged.",
                      "look for a write out of range in a kernel with Bounds::unchecked.");
  }
  return *found->second;
}

Number number_at(Words words, std::size_t position, DType type) {
  return {type, wrap(Bits{words[position + 1]} << 32 | words[position], type)};
}

/// Coordinates of these types, as numbers and as text.
struct Coordinates {
  Coordinates(Words words, int start, const std::vector<DType>& types) {
    for (std::size_t axis = 0; axis < types.size(); ++axis) {
      const Number number = number_at(words, start + 2 * axis, types[axis]);
      values.push_back(static_cast<std::int64_t>(number.bits));
      text += (axis == 0 ? "" : ", ") + detail::to_string(number);
    }
    text = "(" + text + ")";
  }
  std::vector<std::int64_t> values;
  std::string text;
};

}  // namespace

KernelNames::KernelNames(ir::Interface interface) : kernel(std::move(interface)) {
  const std::lock_guard lock(registry().mutex);
  do {
    id = ++registry().last_id;
  } while (id == 0 || !registry().kernels.try_emplace(id, &kernel).second);
}

KernelNames::~KernelNames() {
  const std::lock_guard lock(registry().mutex);
  registry().kernels.erase(id);
}

KernelFault describe_fault(Words words) {
  const ir::Interface& kernel =
      kernel_of(words[record::kernel], std::max(words[record::site], words[record::other_site]));
  const ir::Site& site = kernel.sites[words[record::site]];
  const std::string where = kernel.describe(static_cast<int>(words[record::site]));
  const auto kind = static_cast<record::Kind>(words[record::kind]);
  KernelFault::Details details{kernel.name, site.file, site.line, {}, {}, {}};
  if (kind == record::Kind::launch_counts) {
    return KernelFault(
        fmt::format("{}: the counts {} of an indirect launch cannot be run.", where,
                    Coordinates(words, record::index, std::vector(kernel.rank, int32)).text),
        "store counts of 0 or more, which give at most 2^31 - 1 lanes on an axis and groups in "
        "all, and "
        "whole groups if the kernel has barriers.",
        details);
  }
  if (kind == record::Kind::loop_limit) {
    return KernelFault(where +
                           ": the driver ended a loop early, so the results are wrong. Older "
                           "versions of lavapipe allow a lane 65,535 iterations in all.",
                       "use the cpu device or a newer Mesa, or spread the work over more lanes.",
                       details);
  }
  const Coordinates lane(words, record::lane, std::vector(kernel.rank, int64));
  details.lane = lane.values;
  if (site.array < 0 && kind == record::Kind::site) {
    // The library's own checks have advice, and may have a place for the lane's first index.
    if (const std::size_t place = site.text.find("{}");
        !site.fix.empty() && place != site.text.npos) {
      const std::string text =
          std::string(site.text).replace(place, 2, std::to_string(lane.values[0]));
      return KernelFault(fmt::format("{}: {}", kernel.name, text), site.fix, details);
    }
    return KernelFault(
        fmt::format("{}: a check failed at lane {}: {}", where, lane.text, site.text),
        site.fix.empty() ? "correct the input, or the code that computes this condition."
                         : site.fix,
        details);
  }
  if (site.array < 0) {
    return KernelFault(
        fmt::format("{}: a value is read from an array that nothing has written.", where),
        "write the one-element array before the launch.", details);
  }
  const ir::Array& array = kernel.arrays[site.array];
  const Coordinates index(words, record::index, site.types);
  Shape shape = array.shape;
  if (array.is_global()) {
    for (const std::int64_t size :
         Coordinates(words, record::shape, std::vector(array.rank, int64)).values)
      shape.push_back(size);
  }
  details.index = index.values;
  details.shape.assign(shape.begin(), shape.end());
  if (kind == record::Kind::race) {
    const ir::Site& other = kernel.sites[words[record::other_site]];
    return KernelFault(
        fmt::format("{}: a data race on index {} of {}: lane {} touches it here, and lane {} at "
                    "{}:{}, and at least one writes.",
                    where, index.text, array.name, lane.text,
                    Coordinates(words, record::other_lane, std::vector(kernel.rank, int64)).text,
                    other.file.substr(other.file.rfind('/') + 1), other.line),
        kernel.tiled
            ? "with tiles, each is a group: use atomic_add, or write to another array."
            : "put lw::barrier() between the accesses, use an atomic, or write to another array.",
        details);
  }
  if (kind == record::Kind::uninitialized) {
    return KernelFault(fmt::format("{}: index {} of {} is read while uninitialised, at lane {}.",
                                   where, index.text, array.name, lane.text),
                       "write the element first, or drop lw::uninitialized.", details);
  }
  if (site.tile.rank() != 0) {
    return KernelFault(
        fmt::format("{}: the tile {}, of shape {}, is wholly outside {} of shape {}, in group {}.",
                    where, index.text, to_string(site.tile), array.name, to_string(shape),
                    lane.text),
        "positions count tiles, not elements: an axis of n elements has (n + side - 1) // side.",
        details);
  }
  return KernelFault(
      fmt::format("{}: index {} is outside {} of shape {}, at lane {}.", where, index.text,
                  array.name, to_string(shape), lane.text),
      site.fix.empty() ? "guard the access, or read with at(index, boundary)." : site.fix, details);
}

std::string format_prints(Words entries) {
  std::string text;
  while (entries.size() >= 2 && entries[0] != 0) {
    const ir::Site& site = kernel_of(entries[0], entries[1]).sites[entries[1]];
    const std::size_t size = 2 + 2 * site.types.size();
    if (size > entries.size()) break;
    std::vector<Number> values;
    for (const DType type : site.types)
      values.push_back(number_at(entries, 2 + 2 * values.size(), type));
    text += format_numbers(site.text, values).value_or(site.text) + "\n";
    entries = entries.subspan(size);
  }
  return text;
}

}  // namespace lanewise::detail
