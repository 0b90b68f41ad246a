#include "backends/cpu/linked_object.hpp"

#include <elf.h>

#include <cstring>
#include <utility>
#include <vector>

#include "core/report.hpp"
#include "core/system.hpp"

namespace lanewise::detail::cpu {
namespace {

/// Each symbol has a slot: its address, and then `jmp *-14(%rip)`, which goes there.
constexpr std::size_t slot_bytes = 16;
constexpr std::size_t jump_in_slot = 8;
constexpr unsigned char jump[] = {0xff, 0x25, 0xf2, 0xff, 0xff, 0xff};
constexpr std::size_t page_bytes = 4096;

void require(bool condition, const std::string& problem) {
  if (condition) return;
  throw DeviceError(fmt::format("a file's machine code cannot be loaded: {}.", problem),
                    "export the file again, or load it without its machine code.");
}

class Linker {
 public:
  explicit Linker(std::string_view object) : object_(object) {
    const auto header = read<Elf64_Ehdr>(0);
    require(object.starts_with(ELFMAG) && header.e_type == ET_REL && header.e_machine == EM_X86_64,
            "it is no object for x86-64");
    for (std::size_t k = 0; k < header.e_shnum; ++k)
      sections_.push_back(read<Elf64_Shdr>(header.e_shoff + k * sizeof(Elf64_Shdr)));
    for (Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_SYMTAB) {
        symbols_ = items_of<Elf64_Sym>(section);
        names_ = contents_of(section_at(section.sh_link));
      }
      if (!is_loaded(section)) continue;
      require((section.sh_flags & SHF_WRITE) == 0 && section.sh_addralign <= page_bytes,
              "it has variables");
      const std::size_t alignment = std::max<std::size_t>(section.sh_addralign, 1);
      section.sh_addr = (slots_ + alignment - 1) / alignment * alignment;
      slots_ = section.sh_addr + contents_of(section).size();
    }
    slots_ = (slots_ + slot_bytes - 1) / slot_bytes * slot_bytes;
  }

  std::size_t bytes() const { return slots_ + slot_bytes * symbols_.size(); }

  void link_at(std::byte* start) {
    start_ = start;
    for (const Elf64_Shdr& section : sections_) {
      if (is_loaded(section))
        std::memcpy(start + section.sh_addr, contents_of(section).data(), section.sh_size);
    }
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_RELA || !is_loaded(section_at(section.sh_info))) continue;
      for (const Elf64_Rela& each : items_of<Elf64_Rela>(section))
        relocate(each, section_at(section.sh_info));
    }
  }

  std::byte* find(std::string_view name) const {
    for (const Elf64_Sym& symbol : symbols_) {
      if (symbol.st_shndx != SHN_UNDEF && name_of(symbol) == name) return address_of(symbol);
    }
    require(false, fmt::format("it lacks {}", name));
    return nullptr;
  }

 private:
  static bool is_loaded(const Elf64_Shdr& section) {
    return (section.sh_flags & SHF_ALLOC) != 0 && section.sh_type != SHT_X86_64_UNWIND;
  }

  std::string_view bytes_at(std::uint64_t offset, std::uint64_t size) const {
    require(offset <= object_.size() && size <= object_.size() - offset, "it is cut short");
    return object_.substr(offset, size);
  }
  template <class T>
  T read(std::uint64_t offset) const {
    T value;
    std::memcpy(&value, bytes_at(offset, sizeof(T)).data(), sizeof(T));
    return value;
  }
  const Elf64_Shdr& section_at(std::size_t position) const {
    require(position < sections_.size(), "it names a section that it lacks");
    return sections_[position];
  }
  std::string_view contents_of(const Elf64_Shdr& section) const {
    return bytes_at(section.sh_offset, section.sh_size);
  }
  template <class T>
  std::vector<T> items_of(const Elf64_Shdr& section) const {
    std::vector<T> items;
    for (std::size_t k = 0; k < section.sh_size / sizeof(T); ++k)
      items.push_back(read<T>(section.sh_offset + k * sizeof(T)));
    return items;
  }

  std::string name_of(const Elf64_Sym& symbol) const {
    const std::string_view rest =
        names_.substr(std::min<std::size_t>(symbol.st_name, names_.size()));
    return std::string(rest.substr(0, rest.find('\0')));
  }

  std::byte* address_of(const Elf64_Sym& symbol) const {
    if (symbol.st_shndx != SHN_UNDEF)
      return start_ + section_at(symbol.st_shndx).sh_addr + symbol.st_value;
    void* const address = os::find_symbol(nullptr, name_of(symbol).c_str());
    require(address != nullptr, "this process has no function " + name_of(symbol));
    return static_cast<std::byte*>(address);
  }

  void relocate(const Elf64_Rela& entry, const Elf64_Shdr& section) const {
    const std::size_t position = ELF64_R_SYM(entry.r_info);
    const std::uint32_t kind = ELF64_R_TYPE(entry.r_info);
    const std::size_t width = kind == R_X86_64_64 ? 8 : 4;
    require(position < symbols_.size() && width <= section.sh_size &&
                entry.r_offset <= section.sh_size - width,
            "a relocation is out of range");
    const Elf64_Sym& symbol = symbols_[position];
    std::byte* const place = start_ + section.sh_addr + entry.r_offset;
    std::byte* const slot = start_ + slots_ + slot_bytes * position;
    std::byte* target = address_of(symbol);
    std::memcpy(slot, static_cast<const void*>(&target), sizeof target);
    std::memcpy(slot + jump_in_slot, jump, sizeof jump);
    switch (kind) {
      case R_X86_64_64: break;
      case R_X86_64_PC32:
      case R_X86_64_PLT32:
        if (symbol.st_shndx == SHN_UNDEF) target = slot + jump_in_slot;
        break;
      case R_X86_64_GOTPCREL:
      case R_X86_64_GOTPCRELX:
      case R_X86_64_REX_GOTPCRELX: target = slot; break;
      default: require(false, fmt::format("it has a relocation of the kind {}", kind));
    }
    std::uint64_t value = reinterpret_cast<std::uintptr_t>(target) + entry.r_addend;
    if (kind != R_X86_64_64) value -= reinterpret_cast<std::uintptr_t>(place);
    std::memcpy(place, &value, width);
  }

  std::string_view object_;
  std::vector<Elf64_Shdr> sections_;  // `sh_addr` is the offset in the pages.
  std::vector<Elf64_Sym> symbols_;
  std::string_view names_;
  std::size_t slots_ = 0;
  std::byte* start_ = nullptr;
};

}  // namespace

LinkedObject::LinkedObject(const std::string& object) {
  Linker linker(object);
  const std::size_t bytes = linker.bytes();
  std::byte* const start = os::map_pages(bytes);
  if (start == nullptr)
    throw OutOfMemory("there is no room for a kernel's code.", "free some host memory.");
  pages.reset(start, [bytes](std::byte* ended) { os::unmap_pages(ended, bytes); });
  linker.link_at(pages.get());
  if (!os::make_executable(start, bytes)) {
    throw DeviceError(
        "a kernel's code cannot be made executable.",
        "allow this process to map executable memory, or use the device \"reference\".");
  }
  function = reinterpret_cast<llvm_ir::KernelFunction*>(linker.find(llvm_ir::function_symbol));
  std::memcpy(static_cast<void*>(&launch_info), linker.find(llvm_ir::launch_info_symbol),
              sizeof launch_info);
}

}  // namespace lanewise::detail::cpu
