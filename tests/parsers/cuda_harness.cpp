// The input serves as a compiler's binary, as its log, as an entry point and as a header.
#include <algorithm>

#include "compute/cuda/includes.hpp"
#include "compute/cuda/probe.hpp"
#include "parsers/harness.hpp"

namespace parsers {
namespace {

using namespace lanewise::detail::cuda_source;

void check_text(std::string_view input) {
  for (const std::string& name : included_names(input).names)
    require(!name.empty() && name.find('\n') == std::string::npos, "a header's name is on a line");
  const std::size_t quoted = probed_declarations(input, 2).size();
  require(quoted == 0 || quoted == 2, "a log gives all the declarations or none");
  const FunctionName entry = FunctionName::parse(input);
  require(input.find(entry.name) != std::string_view::npos &&
              input.find(entry.parameters) != std::string_view::npos &&
              entry.name.find(entry.bare()) != std::string::npos,
          "the parts of an entry are parts of its text");
}

bool check_cuda(std::string_view input) {
  check_text(input);
  return accepts([&] {
    const Symbols symbols = read_symbols(input);
    for (const Symbol& variable : symbols.variables) {
      require(variable.contents.empty() || variable.contents.size() == variable.size,
              "a variable's contents have its size");
    }
    const std::string kernel = probed_kernel(symbols);
    require(kernel.empty() || std::ranges::count(symbols.kernels, kernel) != 0,
            "the entry point is one of the kernels");
    probed_namespace(symbols);
    for (const Type& type : probed_types(symbols)) {
      require(type.alignment != 0, "an address can be divided by an alignment");
      require(type.kind != Type::Kind::number || (type.scalars.only() && type.size <= 8),
              "a number has one type, and fits a word");
    }
  });
}

template <class... Field>
std::string packed(Field... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

/// The least ELF file that tells of `f(int, const float*)`, as either vendor would write it.
std::string binary_of(bool is_amd) {
  using Half = std::uint16_t;
  using Long = std::uint64_t;
  std::string facts;
  for (const Long word : {1, 0, 6, 4, 4, 4, 4, 1 << 3, 1 << 11, 0, 0}) facts += packed(word);
  std::string names(1, '\0');
  std::string symbols;
  const auto add = [&](const std::string& name, char type, char other, Long size) {
    symbols += packed(static_cast<unsigned>(names.size()), static_cast<char>(16 + type), other,
                      Half{3}, Long{0}, size);
    names += name + '\0';
  };
  for (const std::string kernel :
       {"_Z1fiPKf", "_Z16__lanewise_entryIXadL_Z1fiPKfEEEvv", "_Z16__lanewise_typesIPFviPKfEEvv"})
    is_amd ? add(kernel + ".kd", 1, 0, 0) : add(kernel, 2, 16, 0);
  add("__lanewise_facts", 1, 0, facts.size());
  std::string body;
  std::string sections(64, '\0');
  for (const auto& [type, contents] : {std::pair{2, symbols}, {3, names}, {1, facts}}) {
    sections += packed(0, type, Long{0}, Long{0}, Long{64 + body.size()}, Long{contents.size()}, 2,
                       0, Long{0}, Long{0});
    body += contents;
  }
  return std::string("\177ELF\2\1").append(10, '\0') +
         packed(Half{2}, static_cast<Half>(is_amd ? 224 : 190), 1, Long{0}, Long{0},
                Long{64 + body.size()}, 0, Half{64}, Half{0}, Half{0}, Half{64}, Half{4}, Half{0}) +
         body + sections;
}

std::vector<std::string> cuda_seeds() {
  return {binary_of(false),
          binary_of(true) +
              "\n#include \"a.h\"\n# include_next <b/c>\n#if __has_include(X)\n#inc\\\nlude Y\n"
              "error: %<Pair<a, b> p, int n>% sea::f<int>(int (*)[2])"};
}

}  // namespace

const Harness cuda = {"cuda", check_cuda, cuda_seeds};

}  // namespace parsers
