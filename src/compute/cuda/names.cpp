#include "compute/cuda/names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

namespace lanewise::detail::cuda_source {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

int nesting(char c) {
  return (std::string_view("(<[{").find(c) != std::string::npos ? 1 : 0) -
         (std::string_view(")>]}").find(c) != std::string::npos ? 1 : 0);
}

std::string trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(' ') + 1));
}

/// Takes the Itanium ABI's reference to an earlier part of a name: S_, S0_, S1_ and so on.
std::optional<unsigned> take_reference(std::string_view& text) {
  if (!text.starts_with('S')) return std::nullopt;
  unsigned number = 0;
  for (std::size_t k = 1; k < std::min<std::size_t>(text.size(), 6); ++k) {
    const char c = text[k];
    if (c == '_') {
      text.remove_prefix(k + 1);
      return k == 1 ? 0 : number + 1;
    }
    if (!is_digit(c) && (c < 'A' || c > 'Z')) break;
    number = 36 * number + (is_digit(c) ? c - '0' : c - 'A' + 10);
  }
  return std::nullopt;
}

/// Inside the marker a kernel has its own name, but that the marker's name comes before it, and so
/// adds one to each reference. Gives how many references agree in that way, or -1 for another name.
int agreement(std::string_view inner, std::string_view kernel) {
  int references = 0;
  while (!kernel.empty() && !inner.empty()) {
    std::string_view inner_rest = inner;
    std::string_view kernel_rest = kernel;
    const std::optional<unsigned> own = take_reference(kernel_rest);
    if (own && take_reference(inner_rest) == *own + 1) {
      inner = inner_rest;
      kernel = kernel_rest;
      ++references;
    } else if (inner[0] == kernel[0]) {
      inner.remove_prefix(1);
      kernel.remove_prefix(1);
    } else {
      return -1;
    }
  }
  return kernel.empty() && inner == "EEEvv" ? references : -1;
}

}  // namespace

bool is_name_part(char c) {
  return c == '_' || static_cast<unsigned char>(c) > 0x7e || is_digit(c) ||
         ((c | 32) >= 'a' && (c | 32) <= 'z');
}

std::vector<std::string> split_list(std::string_view list) {
  std::vector<std::string> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t k = 0; k < list.size(); ++k) {
    depth += nesting(list[k]);
    if (list[k] != ',' || depth != 0) continue;
    items.push_back(trimmed(list.substr(start, k - start)));
    start = k + 1;
  }
  if (!list.empty()) items.push_back(trimmed(list.substr(start)));
  return items;
}

FunctionName FunctionName::parse(std::string_view text) {
  const std::string whole = trimmed(text);
  int depth = 0;
  for (std::size_t k = whole.ends_with(')') ? whole.size() : 0; k-- > 0;) {
    depth += (whole[k] == '(' ? 1 : 0) - (whole[k] == ')' ? 1 : 0);
    if (depth == 0) return {trimmed(whole.substr(0, k)), whole.substr(k)};
  }
  return {whole, ""};
}

std::string FunctionName::bare() const {
  const std::string qualified = name.substr(0, name.find('<'));
  return trimmed(qualified.substr(qualified.rfind(':') + 1));
}

std::string readable(std::string_view symbol) {
  std::string text(symbol);
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled == nullptr) return text;
  text = demangled.get();
  if (text.starts_with("void ")) text.erase(0, 5);
  // NVIDIA's compilers put what is private to a file in a namespace of their own.
  for (const std::string_view hidden : {"(anonymous namespace)", "_INTERNAL_"}) {
    for (std::size_t at = 0; (at = text.find(hidden, at)) != std::string::npos;) {
      const std::size_t end = text.find("::", at);
      if (end == std::string::npos || (at > 0 && is_name_part(text[at - 1]))) {
        ++at;
      } else {
        text.erase(at, end + 2 - at);
      }
    }
  }
  return text;
}

std::string_view kernel_in(std::string_view marker, std::span<const std::string_view> kernels) {
  constexpr std::string_view address = "XadL";
  const std::size_t start = marker.find(address);
  if (start == std::string::npos) return {};
  const std::string_view inner = marker.substr(start + address.size());
  std::string_view best;
  int most = -1;
  for (const std::string_view kernel : kernels) {
    const int references = agreement(inner, kernel);
    if (references <= most) continue;
    most = references;
    best = kernel;
  }
  if (most >= 0) return best;
  // A kernel that is extern "C" has a plain symbol, but a mangled name in the marker.
  std::string name = readable(marker);
  name.erase(0, std::min(name.find_first_not_of("&(", name.find('&')), name.size()));
  name = FunctionName{name.substr(0, name.find_first_of("(>")), ""}.bare();
  const auto found = std::ranges::find(kernels, name);
  return found != kernels.end() ? *found : std::string_view();
}

}  // namespace lanewise::detail::cuda_source
