#include "compute/cuda/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "compute/cuda/compile.hpp"
#include "runtime/device/disk_cache.hpp"

namespace lanewise::detail::cuda_source {
namespace {

/// Each is an entry of its own on the disk.
constexpr std::array parts = {&Compiled::compiler, &Compiled::entry, &Compiled::binary,
                              &Compiled::variables, &Compiled::ptx};

Hash key_of_part(const Hash& key, std::size_t part) {
  return hash_of(fmt::format("{} {}", key.hex(), part));
}

std::optional<Compiled> read_from_disk(const Hash& key) {
  Compiled compiled;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    std::optional<std::string> stored = read_cache_entry(key_of_part(key, k));
    if (!stored) return std::nullopt;
    compiled.*parts[k] = std::move(*stored);
  }
  return compiled;
}

/// The latest programs of this process.
class Recent {
 public:
  std::shared_ptr<const Program> find(const Hash& key) {
    const std::lock_guard lock(mutex_);
    const auto found = programs_.find(key);
    return found != programs_.end() ? found->second : nullptr;
  }
  void add(const Hash& key, const std::shared_ptr<const Program>& program) {
    constexpr std::size_t most = 256;
    const std::lock_guard lock(mutex_);
    if (programs_.size() == most) programs_.clear();
    programs_[key] = program;
  }

 private:
  std::mutex mutex_;
  std::map<Hash, std::shared_ptr<const Program>> programs_;
};

std::vector<Variable> read_variables(const Symbols& symbols, const std::string& probed,
                                     const Includes& includes) {
  const std::vector<Symbol> found = users_variables(symbols, includes);
  const std::vector<Type> types =
      probed.empty() ? std::vector<Type>() : probed_types(read_symbols(probed));
  std::vector<Variable> variables;
  for (std::size_t k = 0; k < found.size(); ++k) {
    const bool is_typed = types.size() == found.size() && types[k].size == found[k].size;
    Type type = is_typed ? types[k] : Type{.kind = Type::Kind::reference, .size = found[k].size};
    // It was asked about through a reference.
    const std::size_t array = type.spelling.rfind("(&) ");
    if (array != std::string::npos) type.spelling.erase(array, 4);
    if (type.spelling.ends_with('&')) type.spelling.pop_back();
    variables.push_back({readable(found[k].name), std::string(found[k].name), std::move(type),
                         is_typed, found[k].is_writable});
  }
  return variables;
}

std::shared_ptr<const Program> read_program(const Compiled& compiled,
                                            std::span<const CudaCompiler> compilers,
                                            const Includes& includes) {
  const auto compiler = std::ranges::find(compilers, compiled.compiler, &CudaCompiler::id);
  if (compiler == compilers.end()) refuse_binary("it is another compiler's");
  const Symbols symbols = read_symbols(compiled.binary);
  return std::make_shared<const Program>(
      Program{target_of(compilers), *compiler, FunctionName::parse(compiled.entry),
              probed_kernel(symbols), compiler->needs_ptx ? compiled.ptx : compiled.binary,
              probed_types(symbols), read_variables(symbols, compiled.variables, includes)});
}

}  // namespace

std::string target_of(std::span<const CudaCompiler> compilers) {
  std::string target;
  for (const CudaCompiler& compiler : compilers)
    target += fmt::format("{} {} {}\n", compiler.id, compiler.needs_ptx,
                          fmt::join(compiler.folders, ":"));
  return target;
}

std::shared_ptr<const Program> build(const Source& source,
                                     std::span<const CudaCompiler> compilers) {
  static Recent& recent = *new Recent;
  // The last compiler looks in all the folders that the others do.
  const auto follow = [&] {
    return follow_includes(source.macros + source.text, source.folders, compilers.back().folders);
  };
  const Includes includes = follow();
  const char zero = '\0';
  const Hash key = hash_of(
      target_of(compilers) + probe_templates + includes.digest.hex() +
      fmt::format("{}", fmt::join(source.folders, std::string_view(&zero, 1))) + zero +
      source.entry.name + source.entry.parameters + zero + source.macros + zero + source.text);
  std::optional<Compiled> compiled;
  if (includes.is_complete) {
    if (std::shared_ptr<const Program> program = recent.find(key)) return program;
    compiled = read_from_disk(key);
  }
  const bool is_new = !compiled;
  if (is_new) compiled = compile(source, compilers, includes);
  std::shared_ptr<const Program> program = read_program(*compiled, compilers, includes);
  // A header may have been saved while the compiler ran.
  if (!includes.is_complete || (is_new && follow().digest != includes.digest)) return program;
  for (std::size_t k = 0; is_new && k < parts.size(); ++k)
    write_cache_entry(key_of_part(key, k), *compiled.*parts[k]);
  recent.add(key, program);
  return program;
}

}  // namespace lanewise::detail::cuda_source
