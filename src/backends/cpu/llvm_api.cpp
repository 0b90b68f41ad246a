#include "backends/cpu/llvm_api.hpp"

#include <fmt/core.h>

#include <vector>

namespace lanewise::detail::cpu {
namespace {

std::vector<std::string> sonames() {
  // The versions that the project tests come first. Version 18 changed the pattern.
  std::vector<std::string> names;
  for (const int version : {19, 15, 18, 17, 16, 20, 21}) {
    if (version >= 18) names.push_back(fmt::format("libLLVM.so.{}.1", version));
    names.push_back(fmt::format("libLLVM-{}.so.1", version));
    names.push_back(fmt::format("libLLVM-{}.so", version));
  }
  return names;
}

}  // namespace

const LlvmApi& LlvmApi::get() {
  static const LlvmApi& api = *new LlvmApi;
  return api;
}

LlvmApi::LlvmApi() : library("LANEWISE_LLVM", sonames()) {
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
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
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
