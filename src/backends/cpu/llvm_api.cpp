#include "backends/cpu/llvm_api.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace lanewise::detail::cpu {

std::vector<std::string> llvm_sonames() {
  const std::string carried = own_directory() + "/liblanewise_llvm.so";
  if (std::error_code error; std::filesystem::exists(carried, error)) return {carried};
  // The versions that the project tests come first. Two more are released each year.
  std::vector<int> versions = {19, 15, 18, 17, 16};
  for (int version = 20; version <= 50; ++version) versions.push_back(version);
  std::vector<std::string> names;
  for (const int version : versions) {
    // Version 18 changed the pattern.
    if (version >= 18) names.push_back(fmt::format("libLLVM.so.{}.1", version));
    names.push_back(fmt::format("libLLVM-{}.so.1", version));
    names.push_back(fmt::format("libLLVM-{}.so", version));
  }
  return names;
}

const LlvmApi& LlvmApi::get() {
  static const LlvmApi& api = *new LlvmApi;
  return api;
}

LlvmApi::LlvmApi() : library("LANEWISE_LLVM", llvm_sonames()) {
#define LANEWISE_LLVM_REQUIRE(result, name, ...) library.require(name, "LLVM" #name);
  LANEWISE_LLVM_FUNCTIONS(LANEWISE_LLVM_REQUIRE)
#undef LANEWISE_LLVM_REQUIRE
  if (!library.ok()) return;

  // It first appears in LLVM 16.
  if (void* address = library.find("LLVMGetVersion")) {
    reinterpret_cast<void (*)(unsigned*, unsigned*, unsigned*)>(address)(&version, nullptr,
                                                                         nullptr);
  }
  for (const char* target : {"X86", "AArch64"}) {
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"}) {
      void* address = library.find(fmt::format("LLVMInitialize{}{}", target, part).c_str());
      if (address != nullptr) reinterpret_cast<void (*)()>(address)();
    }
  }
}

std::string LlvmApi::take_message(char* message) const {
  std::string text = message == nullptr ? "" : message;
  DisposeMessage(message);
  return text;
}

std::string LlvmApi::take_error(void* error) const {
  char* message = GetErrorMessage(error);
  std::string text = message;
  DisposeErrorMessage(message);
  return text;
}

}  // namespace lanewise::detail::cpu
