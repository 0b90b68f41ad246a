#include "io/npy_header.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

#include "core/report.hpp"

namespace lanewise::detail::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint64_t longest_header = 1 << 20;
constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::string_view brain_float = "bfloat16";

/// Such as "f4".
std::string code_of(DType type) {
  const char kind = type == bool_       ? 'b'
                    : is_signed(type)   ? 'i'
                    : is_unsigned(type) ? 'u'
                    : is_complex(type)  ? 'c'
                                        : 'f';
  return fmt::format("{}{}", kind, size_of(type));
}

class Parser {
 public:
  Parser(std::string_view text, const InputFile& file) : rest_(text), file_(file) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    sequence("{", "}", [&] {
      const std::string_view key = quoted();
      expect(":");
      if (!keys.insert(key).second) malformed("a new key");
      if (key == "descr") return read_type();
      if (key == "shape") return sequence("(", ")", [&] { read_size(); });
      if (key != "fortran_order") malformed("descr, fortran_order or shape");
      header_.fortran_order = accept("True");
      if (!header_.fortran_order) expect("False");
    });
    skip_space();
    if (keys.size() != 3) malformed("descr, fortran_order and shape");
    if (!rest_.empty()) malformed("its end");
    return header_;
  }

 private:
  [[noreturn]] void malformed(std::string_view wanted) const {
    file_.refuse(fmt::format("has a damaged header: it lacks {}, {} bytes before its end", wanted,
                             rest_.size()),
                 "write the file again with numpy.save.");
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }
  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }
  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  template <class Item>
  void sequence(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_size() {
    skip_space();
    std::int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error != std::errc() || size < 0) malformed("a size from 0 up to 2^63");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // As Python 2 wrote it.
    if (header_.shape.rank() == max_rank)
      file_.refuse(fmt::format("has more than the {} axes of a tensor", max_rank),
                   "merge some before saving.");
    header_.shape.push_back(size);
  }

  void read_type() {
    if (!accept("[")) return read_code(quoted());
    const bool is_ours = accept("(") && quoted() == brain_float && accept(",");
    if (is_ours) read_code(quoted());
    if (!is_ours || header_.type != uint16 || !accept(")") || !accept("]"))
      file_.refuse("holds records", "save each field as an array of its own.");
    header_.type = bfloat16;
  }

  void read_code(std::string_view given) {
    std::string_view code = given;
    if (code.find_first_of("<>|=") == 0) {
      header_.swapped = code.find_first_of("<>") == 0 && code[0] != host_order;
      code.remove_prefix(1);
    }
    if (code.starts_with('O')) file_.refuse("holds Python objects", "save an array of numbers.");
    for (int k = 0; k < dtype_count; ++k) {
      header_.type = static_cast<DType>(k);
      if (header_.type != bfloat16 && code == code_of(header_.type)) return;
    }
    std::string shown;
    for (const char letter : given.substr(0, 20))
      shown += letter >= ' ' && letter <= '~' ? letter : '?';
    file_.refuse(fmt::format("holds the type \"{}\"", shown),
                 "convert it to bool, an integer, or a float or a complex number with parts of up "
                 "to 64 bits.");
  }

  std::string_view rest_;
  const InputFile& file_;
  NpyHeader header_;
};

NpyHeader read_fields(InputFile& file) {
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
  return Parser(file.read(length), file).parse();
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

std::string format_dictionary(DType type, const Shape& shape) {
  const std::string description =
      type == bfloat16
          ? fmt::format("[('{}', '{}u2')]", brain_float, host_order)
          : fmt::format("'{}{}'", size_of(type) == 1 ? '|' : host_order, code_of(type));
  std::string sizes;
  for (const std::int64_t size : shape) sizes += fmt::format("{}, ", size);
  return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}", description,
                     sizes);
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  const NpyHeader header = read_fields(file);
  require_elements(file, header);
  return header;
}

std::string format_npy_header(DType type, const Shape& shape) {
  std::string text = format_dictionary(type, shape);
  // The elements start on a multiple of 64 bytes.
  const std::size_t before = magic.size() + 4;
  text.append(63 - (before + text.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(magic) + version_and_length + text;
}

}  // namespace lanewise::detail::io
