// A `.npy` file is a magic string, a version, the length of the header, the header, and the
// elements.
#include <algorithm>

#include "core/report.hpp"
#include "io/file.hpp"
#include "io/npy_header.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::io;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint64_t longest_header = 1 << 20;

NpyHeader read_header(InputFile& file, const std::string& path) {
  const std::string start = file.read(std::min<std::uint64_t>(magic.size(), file.bytes_left()));
  if (start.starts_with("PK"))
    file.refuse("is a zip archive, such as .npz", "unpack it, and load each .npy file.");
  if (start != magic)
    file.refuse("is not a .npy file", "give a file that numpy.save or lw::save wrote.");
  unsigned char version[2];
  file.read(version, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0)
    file.refuse(fmt::format("has the version {}.{}", version[0], version[1]),
                "save it as version 1, 2 or 3.");
  unsigned char bytes[4] = {};
  file.read(bytes, version[0] == 1 ? 2 : 4);
  const std::uint64_t length =
      bytes[0] | bytes[1] << 8 | bytes[2] << 16 | std::uint64_t{bytes[3]} << 24;
  if (length > longest_header) {
    file.refuse(
        fmt::format("claims a header of {} bytes, and the limit is {}", length, longest_header),
        "write the file again with numpy.save.");
  }
  return parse_npy_header(file.read(length), '"' + path + '"');
}

void require_elements(const InputFile& file, const NpyHeader& header) {
  // Even beside a size of 0, the others must have a product that strides can hold.
  double bytes = size_of(header.type);
  for (const std::int64_t size : header.shape)
    bytes *= static_cast<double>(std::max<std::int64_t>(size, 1));
  if (bytes < 0x1p62 &&
      static_cast<std::uint64_t>(header.shape.size()) * size_of(header.type) <= file.bytes_left())
    return;
  file.refuse(fmt::format("claims {} of shape {}, but is cut short after {} bytes of them",
                          to_string(header.type), to_string(header.shape), file.bytes_left()),
              "copy or write the file again.");
}

/// Calls `move(part, host)` for pieces of a contiguous tensor, so that the host needs little
/// memory.
template <class Move>
void in_pieces(const Tensor& x, const Move& move) {
  const int size = size_of(x.dtype());
  const std::int64_t step = (64 << 20) / size;
  std::vector<unsigned char> bytes;
  for (std::int64_t first = 0; first < x.size(); first += step) {
    const Tensor part = reshape(x, x.size())(Slice{first, first + step});
    bytes.resize(part.size() * size);
    move(part, HostArray{bytes.data(), x.dtype(), Layout::contiguous(part.shape())}, bytes);
  }
}

}  // namespace

Tensor load(const std::string& path, const Device& device) {
  InputFile file(path);
  const NpyHeader header = read_header(file, path);
  require_elements(file, header);
  Shape shape = header.shape;
  for (int axis = 0; header.fortran_order && axis < shape.rank(); ++axis)
    shape[axis] = header.shape[shape.rank() - 1 - axis];
  const Tensor stored = empty(shape, header.type, device);
  in_pieces(stored,
            [&](const Tensor& part, const HostArray& host, std::vector<unsigned char>& bytes) {
              file.read(bytes.data(), bytes.size());
              const int size = size_of(header.type);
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
  std::string header = format_npy_header(x.dtype(), x.shape());
  // The elements start on a multiple of 64 bytes.
  const std::size_t before = magic.size() + 4;
  header.append(63 - (before + header.size()) % 64, ' ').push_back('\n');
  const std::string start =
      std::string(magic) + std::string{1, 0, static_cast<char>(header.size() % 256),
                                       static_cast<char>(header.size() / 256)};
  OutputFile file(path);
  file.write(start.data(), start.size());
  file.write(header.data(), header.size());
  in_pieces(contiguous(x), [&](const Tensor& part, const HostArray& host,
                               const std::vector<unsigned char>& bytes) {
    part.read_host(host);
    file.write(bytes.data(), bytes.size());
  });
  file.commit();
}

}  // namespace lanewise
