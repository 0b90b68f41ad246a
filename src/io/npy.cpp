// Loads and saves tensors as `.npy` files: a header, and then the elements.
#include <algorithm>

#include "io/file.hpp"
#include "io/npy_header.hpp"
#include "lanewise/core/host_vector.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::io;

/// Calls `move(part, host)` for pieces of a contiguous tensor, so that the host needs little
/// memory.
template <class Move>
void in_pieces(const Tensor& x, const Move& move) {
  const int size = size_of(x.dtype());
  const std::int64_t step = (64 << 20) / size;
  auto bytes = reserved_vector<unsigned char>(std::min(step, x.size()) * size);
  for (std::int64_t first = 0; first < x.size(); first += step) {
    const Tensor part = reshape(x, x.size())(Slice{first, first + step});
    bytes.resize(part.size() * size);
    move(part, HostArray{bytes.data(), x.dtype(), Layout::contiguous(part.shape())}, bytes);
  }
}

}  // namespace

Tensor load(const std::string& path, const Device& device) {
  InputFile file(path);
  const NpyHeader header = read_npy_header(file);
  Shape shape = header.shape;
  for (int axis = 0; header.fortran_order && axis < shape.rank(); ++axis)
    shape[axis] = header.shape[shape.rank() - 1 - axis];
  const Tensor stored = empty(shape, header.type, device);
  in_pieces(stored,
            [&](const Tensor& part, const HostArray& host, std::vector<unsigned char>& bytes) {
              file.read(bytes.data(), bytes.size());
              const int size = size_of(part_type(header.type));
              for (auto next = bytes.begin(); header.swapped && next != bytes.end(); next += size)
                std::reverse(next, next + size);
              if (header.type == bool_) {
                for (unsigned char& byte : bytes) byte = byte != 0 ? 1 : 0;
              }
              part.write_host(host);
            });
  return header.fortran_order ? eval(contiguous(stored.T())) : stored;
}

void save(const std::string& path, const Tensor& x) {
  const std::string header = format_npy_header(x.dtype(), x.shape());
  OutputFile file(path);
  file.write(header.data(), header.size());
  in_pieces(contiguous(x), [&](const Tensor& part, const HostArray& host,
                               const std::vector<unsigned char>& bytes) {
    part.read_host(host);
    file.write(bytes.data(), bytes.size());
  });
  file.commit();
}

}  // namespace lanewise
