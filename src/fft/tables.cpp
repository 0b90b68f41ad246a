#include "fft/tables.hpp"

#include <cstring>
#include <mutex>

#include "core/recent.hpp"
#include "fft/plan/axis.hpp"
#include "fft/roots.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/transfers.hpp"
#include "tensor/run/run.hpp"

namespace lanewise::detail::fourier {
namespace {

constexpr std::size_t most_tables = 256;
constexpr std::int64_t most_bytes = 256 << 20;

/// A table that is being filled on the host, in its own type.
class HostTable {
 public:
  HostTable(DType type, std::int64_t count) : type_(type), bytes_(2 * count * size_of(type)) {}

  void set(std::int64_t position, std::complex<double> z) {
    const std::complex<float> narrow(z);
    const std::size_t size = 2 * static_cast<std::size_t>(size_of(type_));
    std::memcpy(&bytes_[position * size], type_ == float64 ? static_cast<const void*>(&z) : &narrow,
                size);
  }

  ArrayRef upload(DeviceState& device) const {
    ArrayRef array = allocate_array(device, scalar_element(type_), bytes_.size() / size_of(type_));
    upload_array(array, bytes_.data());
    return array;
  }

 private:
  DType type_;
  std::vector<std::byte> bytes_;
};

/// Calls `visit(k, c[k])`. The squares are kept below the period, so that they are exact.
template <class Visit>
void each_of_chirp(std::int64_t length, const Visit& visit) {
  for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length))
    visit(k, root_of_unity(square, 2 * length));
}

void add_stage_roots(HostTable& table, std::int64_t first, const std::vector<int>& radices) {
  std::int64_t done = 1;
  for (const int radix : radices) {
    for (std::int64_t k = done; k < done * radix; ++k)
      table.set(first + k, root_of_unity(k / done * (k % done), done * radix));
    done *= radix;
  }
}

/// It is conjugated and scaled, which makes the second forward transform an inverse one.
ArrayRef make_filter(DeviceState& device, DType type, const Table& table) {
  HostTable signal(type, table.padded);
  each_of_chirp(table.length, [&](std::int64_t k, std::complex<double> z) {
    signal.set(k, std::conj(z));
    if (k != 0) signal.set(table.padded - k, std::conj(z));
  });
  std::vector<Pass> passes =
      plan_axis({type, 1, table.padded, 1}, machine_for(device, table.is_reproducible));
  passes.back().scale = 1 / static_cast<double>(table.padded);
  passes.back().store.sign = -1;
  ArrayRef array = signal.upload(device);
  for (const Pass& pass : passes) {
    ArrayRef next = allocate_array(device, scalar_element(type), pass.result_size());
    launch_pass(pass, tables_for(device, pass, table.is_reproducible), Port::of(array),
                Port::of(next), 0, 1);
    array = std::move(next);
  }
  return array;
}

ArrayRef make(DeviceState& device, DType type, const Table& table) {
  if (table.kind == Table::Kind::filter) return make_filter(device, type, table);
  const std::int64_t length = table.length;
  if (table.kind == Table::Kind::column_roots) {
    const std::int64_t height = length / table.radices[0], lanes = table.padded;
    HostTable host(type, height * (1 + lanes));
    for (std::int64_t k = 0; k < height; ++k) host.set(k, root_of_unity(k, height));
    for (std::int64_t k = 0; k < height * lanes; ++k)
      host.set(height + k, root_of_unity(k / lanes * (k % lanes), length));
    return host.upload(device);
  }
  HostTable host(type, table.kind == Table::Kind::stage_roots ? 2 * length : length);
  if (table.kind == Table::Kind::stage_roots) {
    add_stage_roots(host, 0, table.radices);
    add_stage_roots(host, length, {table.radices.rbegin(), table.radices.rend()});
  } else if (table.kind == Table::Kind::chirp) {
    each_of_chirp(length, [&](std::int64_t k, std::complex<double> z) { host.set(k, z); });
  } else {
    for (std::int64_t k = 0; k < length; ++k) host.set(k, root_of_unity(k, length));
  }
  return host.upload(device);
}

std::optional<ArrayRef> find(DeviceState& device, DType type, const Table& table) {
  if (table.kind == Table::Kind::none) return std::nullopt;
  struct Cache {
    std::mutex mutex;
    Recent<std::tuple<const DeviceState*, DType, Table>, ArrayRef> arrays{most_tables, most_bytes};
  };
  static auto& cache = *new Cache;
  const std::tuple key(&device, type, table);
  {
    const std::lock_guard lock(cache.mutex);
    if (const ArrayRef* const found = cache.arrays.find(key)) return *found;
  }
  // It is made now, and no graph makes it again. Any stream may then read it.
  const RecordingScope paused(nullptr);
  ArrayRef array = make(device, type, table);
  array.allocation->birth = {};
  array.allocation->is_always_ordered = true;
  const std::lock_guard lock(cache.mutex);
  cache.arrays.add(key, array, static_cast<std::int64_t>(bytes_in(array)));
  return array;
}

}  // namespace

tensor::Machine machine_for(const DeviceState& device, bool is_reproducible) {
  return is_reproducible ? tensor::Machine{{.placement = Placement::hardware}}
                         : tensor::machine_of(device);
}

Tables tables_for(DeviceState& device, const Pass& pass, bool is_reproducible) {
  const auto table = [&](Table wanted) {
    wanted.is_reproducible = is_reproducible && wanted.kind == Table::Kind::filter;
    return find(device, pass.form.type, wanted);
  };
  return {table(pass.roots), table(pass.weights), table(pass.filter), table(pass.real_roots)};
}

}  // namespace lanewise::detail::fourier
