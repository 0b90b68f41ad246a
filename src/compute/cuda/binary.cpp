#include "compute/cuda/binary.hpp"

#include <cstring>

#include "core/report.hpp"

namespace lanewise::detail::cuda_source {
namespace {

// These follow the System V ABI's Elf64_Ehdr, Elf64_Shdr and Elf64_Sym.
struct FileHeader {
  char identity[16];
  std::uint16_t type, machine;
  std::uint32_t version;
  std::uint64_t entry, programs, sections;
  std::uint32_t flags;
  std::uint16_t size, program_size, program_count, section_size, section_count, names;
};
struct Section {
  std::uint32_t name, type;
  std::uint64_t flags, address, offset, size;
  std::uint32_t link, info;
  std::uint64_t alignment, entry_size;
};
struct Entry {
  std::uint32_t name;
  std::uint8_t info, other;
  std::uint16_t section;
  std::uint64_t value, size;
};

constexpr int amd_machine = 224;
constexpr std::uint32_t program_bits = 1, symbol_table = 2;
constexpr std::uint64_t writable = 1;
constexpr std::uint64_t of_one_kernel = 0x40;  // SHF_INFO_LINK, as on a cubin's shared memory.
constexpr int object = 1, function = 2, cuda_object = 13;
constexpr int cuda_entry = 0x10;
constexpr std::string_view amd_descriptor = ".kd";

std::string_view part(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse_binary("it is cut short");
  return bytes.substr(offset, size);
}

template <class T>
T element(std::string_view table, std::uint64_t position) {
  T value;
  std::memcpy(&value, part(table, position * sizeof(T), sizeof(T)).data(), sizeof(T));
  return value;
}

}  // namespace

void refuse_binary(std::string_view reason) {
  throw CompileError(fmt::format("the output of the GPU's compiler cannot be read: {}.", reason),
                     "try another version of the toolkit, and report it.");
}

Symbols read_symbols(std::string_view binary) {
  if (!binary.starts_with("\177ELF\2\1")) refuse_binary("it is not a 64-bit ELF file");
  const auto header = element<FileHeader>(binary, 0);
  const std::string_view sections =
      part(binary, header.sections, header.section_count * sizeof(Section));
  const auto contents_of = [&](const Section& of) { return part(binary, of.offset, of.size); };
  Section table{};
  for (int k = 0; table.type != symbol_table; ++k) table = element<Section>(sections, k);
  const std::string_view entries = contents_of(table);
  const std::string_view names = contents_of(element<Section>(sections, table.link));
  const bool is_amd = header.machine == amd_machine;

  Symbols symbols;
  for (std::size_t k = 0; k < entries.size() / sizeof(Entry); ++k) {
    const auto entry = element<Entry>(entries, k);
    if (entry.section == 0 || entry.section >= header.section_count) continue;
    std::string_view name = part(names, entry.name, names.size() - entry.name);
    name = name.substr(0, name.find('\0'));
    const int type = entry.info & 15;
    const bool is_local = entry.info >> 4 == 0;
    const auto home = element<Section>(sections, entry.section);
    if (is_amd && name.ends_with(amd_descriptor)) {
      symbols.kernels.push_back(name.substr(0, name.size() - amd_descriptor.size()));
    } else if (!is_amd && type == function && (entry.other & cuda_entry) != 0) {
      symbols.kernels.push_back(name);
    } else if ((type == object || type == cuda_object) && (home.flags & of_one_kernel) == 0 &&
               !(is_amd && is_local)) {
      const std::string_view contents =
          home.type == program_bits
              ? part(contents_of(home), entry.value - home.address, entry.size)
              : std::string_view();
      symbols.variables.push_back({name, entry.size, contents, (home.flags & writable) != 0});
    }
  }
  return symbols;
}

}  // namespace lanewise::detail::cuda_source
