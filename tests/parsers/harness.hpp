// What must hold for any input to a parser. libFuzzer and the ordinary tests run the same checks.
#pragma once

#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace parsers {

struct Harness {
  std::string_view name;
  /// Whether the input was accepted. Throws `std::logic_error` if a property does not hold.
  bool (*check)(std::string_view input);
  /// Inputs that are accepted.
  std::vector<std::string> (*seeds)();
  /// The ordinary tests damage one in so many bytes of each seed.
  std::size_t step = 1;
};

extern const Harness npy, output_spec, wgsl, cuda, spirv, glsl, cache, exported;
inline const Harness* const harnesses[] = {
#ifdef LANEWISE_HAS_SPIRV_TOOLS
    &spirv,
#endif
#ifdef LANEWISE_HAS_GLSLANG
    &glsl,
#endif
    &npy,   &output_spec, &wgsl, &cuda, &cache, &exported};

void require(bool holds, std::string_view property);

/// False if it throws a `lanewise::Error` that is fit for a user. Other exceptions pass through.
bool accepts(const std::function<void()>& parse);

/// A folder of this process's own, which is removed when it exits.
const std::filesystem::path& scratch_folder();
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Changes one thing in a kernel or a stencil from an exported file. Few changes of bytes leave one
/// that can be read. It does nothing to any other input.
void change_definition(std::string& input, std::minstd_rand& random);

/// The start of a `.npy` file around this dictionary.
std::string npy_file(std::string_view dictionary, int version = 1);

}  // namespace parsers
