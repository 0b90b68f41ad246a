// The input is a whole `.npy` file.
#include "io/npy_header.hpp"
#include "parsers/harness.hpp"

namespace parsers {
namespace {

namespace io = lanewise::detail::io;

bool check_npy(std::string_view input) {
  const std::string path = scratch_folder() / "input.npy";
  write_file(path, input);
  io::InputFile file(path);
  io::NpyHeader header;
  if (!accepts([&] { header = io::read_npy_header(file); })) return false;
  const std::uint64_t room = file.bytes_left() / size_of(header.type);
  require(static_cast<std::uint64_t>(header.shape.size()) <= room, "the file has the elements");

  const std::string written = io::format_npy_header(header.type, header.shape);
  require(written.size() % 64 == 0 && written.ends_with('\n'), "a header is padded as NumPy's is");
  write_file(path, written + std::string(input.substr(input.size() - file.bytes_left())));
  io::InputFile copy(path);
  const io::NpyHeader again = io::read_npy_header(copy);
  require(again.type == header.type && again.shape == header.shape && !again.fortran_order &&
              !again.swapped && copy.bytes_left() == file.bytes_left(),
          "a header is read as it was written");
  return true;
}

std::vector<std::string> npy_seeds() {
  const std::string elements(48, '\1');
  return {npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }  \n") + elements,
          npy_file(R"({"shape":(2L,1,3),"descr":">i8","fortran_order":True})", 2) + elements,
          npy_file("{'descr': '|b1', 'fortran_order': False, 'shape': ()}", 3) + elements,
          npy_file("{'descr': [('bfloat16', '<u2')], 'fortran_order': False, 'shape': (24,)}") +
              elements,
          npy_file("{'descr': 'f2', 'fortran_order': True, 'shape': (1099511627776, 0, 7)}")};
}

}  // namespace

std::string npy_file(std::string_view dictionary, int version) {
  std::string file = std::string("\x93NUMPY") + static_cast<char>(version) + '\0';
  for (int byte = 0; byte < (version == 1 ? 2 : 4); ++byte)
    file += static_cast<char>(dictionary.size() >> 8 * byte);
  return file.append(dictionary);
}

const Harness npy = {"npy", check_npy, npy_seeds};

}  // namespace parsers
