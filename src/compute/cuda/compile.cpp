#include "compute/cuda/compile.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/host_memory.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"
#include "runtime/device/code_cache.hpp"
#include "runtime/streams/profile.hpp"

namespace lanewise::detail::cuda_source {
namespace {

using Output = CudaCompiler::Output;

/// An error's message without its advice.
std::string problem_of(const Error& error) {
  const std::string message = error.what();
  return message.substr(0, message.rfind("\nFix: "));
}

std::string spelled(const FunctionName& kernel) { return kernel.name + kernel.parameters; }

/// One compiler at work on one source.
class Attempt {
 public:
  Attempt(const Source& source, const CudaCompiler& compiler)
      : source_(source), compiler_(compiler) {}

  std::string run(const std::string& before, const std::string& after,
                  Output output = Output::elf) const {
    const std::string text = fmt::format(
        "#line 1 \"lanewise\"\n{}#line 1 \"macros\"\n{}{}#line 1 \"kernel.cu\"\n{}\n\n"
        "#line 1 \"entry\"\n{}",
        probe_templates, source_.macros, before, source_.text, after);
    const HostSpan span("compile", source_.entry.name);
    require_host_room(memory_to_compile(text.size()));
    std::string binary;
    with_stack(stack_to_compile(text.size()), [&] {
      const DefaultFloatMode mode;
      binary = compiler_.compile(text, source_.folders, output);
    });
    return binary;
  }

  Compiled build(const Includes& includes) const {
    Compiled compiled = build_entry();
    std::vector<std::string> names;
    for (const Symbol& variable : users_variables(read_symbols(compiled.binary), includes))
      names.push_back(readable(variable.name));
    try {
      if (!names.empty()) compiled.variables = run("", probe_variables(names));
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): only bytes can set them then.
    }
    if (compiler_.needs_ptx)
      compiled.ptx = run("", probe_kernel(FunctionName::parse(compiled.entry)), Output::ptx);
    return compiled;
  }

 private:
  Compiled build_as(const FunctionName& kernel) const {
    Compiled compiled{compiler_.id, spelled(kernel), run("", probe_kernel(kernel)), "", ""};
    if (probed_kernel(read_symbols(compiled.binary)).empty()) {
      throw CompileError(fmt::format("{} is not a __global__ function with a body.", kernel.name),
                         "name a kernel.");
    }
    return compiled;
  }

  Compiled build_entry() const {
    const FunctionName& given = source_.entry;
    std::exception_ptr failure;
    try {
      if (!given.name.empty()) return build_as(given);
    } catch (const CompileError&) {
      failure = std::current_exception();
    }
    // If the source alone fails too, its errors are the ones to show.
    const std::vector<FunctionName> kernels = list_kernels();
    std::vector<FunctionName> meant;
    std::ranges::copy_if(kernels, std::back_inserter(meant), [&](const FunctionName& kernel) {
      return given.name.empty() || ("::" + kernel.name).ends_with("::" + given.name);
    });
    if (meant.empty() && given.name.find('<') != std::string::npos) std::rethrow_exception(failure);
    if (meant.size() != 1 || !given.parameters.empty()) refuse_entry(kernels, meant.size());
    FunctionName kernel = meant[0];
    try {
      if (kernel.name != given.name) return build_as({kernel.name, ""});
    } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the name is completed below.
    }
    // A host function may have the same name, or the kernel is extern "C" in a namespace.
    if (kernel.parameters.empty())
      kernel.name.insert(0, probed_namespace(read_symbols(run(probe_namespace(kernel.name), ""))));
    return build_as(kernel);
  }

  std::vector<FunctionName> list_kernels() const {
    const std::string binary = run("", "");
    std::vector<FunctionName> kernels;
    for (const std::string_view symbol : read_symbols(binary).kernels) {
      FunctionName kernel = FunctionName::parse(readable(symbol));
      // CUB adds one to every source.
      if (!kernel.name.starts_with("cub::") || kernel.bare() != "EmptyKernel")
        kernels.push_back(std::move(kernel));
    }
    std::ranges::sort(kernels, {}, spelled);
    return kernels;
  }

  [[noreturn]] void refuse_entry(const std::vector<FunctionName>& kernels,
                                 std::size_t matches) const {
    std::vector<std::string> names;
    for (const FunctionName& kernel : kernels) {
      const bool is_overloaded = std::ranges::count(kernels, kernel.name, &FunctionName::name) > 1;
      names.push_back(is_overloaded ? spelled(kernel) : kernel.name);
    }
    const std::string given = spelled(source_.entry);
    const std::string named = given.empty() ? "" : fmt::format(" \"{}\"", given);
    const bool is_ambiguous = matches > 1 && source_.entry.parameters.empty();
    throw ValueError(
        fmt::format("CUDA shader has {} entry point{}.", is_ambiguous ? "more than one" : "no",
                    named),
        (names.empty() ? "write a __global__ function"
                       : fmt::format("set the entry to one of: {}", fmt::join(names, ", "))) +
            "; or name a template with its arguments, as in step<float>.");
  }

  const Source& source_;
  const CudaCompiler& compiler_;
};

std::string advice_for(const std::string& log) {
  for (const char* sign : {"open source file", "No such file or directory", "file not found"}) {
    if (log.find(sign) != std::string::npos) {
      return "add the header's folder to the include option. The toolkit's headers come with the "
             "CUDA toolkit, and the host's need its nvcc.";
    }
  }
  return "correct the line that it names. If that is host code, install the CUDA toolkit's nvcc.";
}

}  // namespace

Compiled compile(const Source& source, std::span<const CudaCompiler> compilers,
                 const Includes& includes) {
  std::string log;
  for (const CudaCompiler& compiler : compilers) {
    try {
      return Attempt(source, compiler).build(includes);
    } catch (const CompileError& error) {
      // A later compiler takes more of the language, so its word replaces an earlier one's if it
      // got as far as the source.
      const std::string problem = problem_of(error);
      if (problem == log) continue;
      if (problem.find("kernel.cu") != std::string::npos ||
          problem.find("entry(") != std::string::npos)
        log.clear();
      log += (log.empty() ? "" : "\n") + problem;
    }
  }
  throw CompileError(fmt::format("{}: {}", source.describe(), log), advice_for(log));
}

std::vector<Symbol> users_variables(const Symbols& symbols, const Includes& includes) {
  std::vector<Symbol> variables;
  for (const Symbol& symbol : symbols.variables) {
    const std::string name = readable(symbol.name);
    const bool is_plain =
        std::ranges::all_of(name, [](char c) { return is_name_part(c) || c == ':'; });
    const bool is_vendors = name.starts_with("__") || name.starts_with("_Z") ||
                            name.starts_with("cuda::") || name.starts_with("thrust::") ||
                            name.starts_with("cub::") || name.starts_with("std::");
    // A macro may have pasted the name together.
    if (is_plain && !is_vendors && !name.empty() &&
        (includes.mentions(FunctionName{name, ""}.bare()) || !includes.is_complete ||
         includes.user_text.find("##") != std::string::npos))
      variables.push_back(symbol);
  }
  return variables;
}

std::vector<std::string> declarations_of(const Source& source, const CudaCompiler& compiler,
                                         const FunctionName& kernel, std::size_t count) {
  try {
    if (kernel.parameters.empty())
      Attempt(source, compiler).run(probe_declarations(kernel.bare()), "");
  } catch (const Error& error) {
    return probed_declarations(error.what(), count);
  }
  return {};
}

}  // namespace lanewise::detail::cuda_source
