#include "compute/foreign/spirv/validate.hpp"

#include <memory>

#include "core/report.hpp"

#ifdef LANEWISE_HAS_SPIRV_TOOLS
#include <spirv-tools/libspirv.h>
#endif

namespace lanewise::detail::foreign {

#ifdef LANEWISE_HAS_SPIRV_TOOLS

void validate_spirv(std::span<const std::uint32_t> words, const std::string& subject) {
  constexpr std::uint32_t version_1_6 = 0x00010600;
  // Vulkan 1.3 would also refuse the older way of declaring storage buffers, which is still common.
  const spv_target_env environment =
      words[1] >= version_1_6 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2;
  const std::unique_ptr<spv_context_t, decltype(&spvContextDestroy)> context(
      spvContextCreate(environment), spvContextDestroy);
  spv_diagnostic found = nullptr;
  const spv_result_t result = spvValidateBinary(context.get(), words.data(), words.size(), &found);
  const std::unique_ptr<spv_diagnostic_t, decltype(&spvDiagnosticDestroy)> diagnostic(
      found, spvDiagnosticDestroy);
  if (result == SPV_SUCCESS) return;
  std::string reason = diagnostic == nullptr ? "unknown error" : diagnostic->error;
  reason.erase(reason.find_last_not_of(" \n") + 1);
  throw CompileError(fmt::format("{} is not valid: {}", subject, reason),
                     "compile it for Vulkan, and check it with spirv-val.");
}

#else

void validate_spirv(std::span<const std::uint32_t> /*words*/, const std::string& subject) {
  throw Unsupported(
      subject + " cannot be validated, because Lanewise was built without SPIRV-Tools.",
      "install it (spirv-tools on Debian) and build again, or use WGSL.");
}

#endif

}  // namespace lanewise::detail::foreign
