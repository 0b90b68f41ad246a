# The LLVM that a wheel carries, linked from the static libraries of an installation.
#
# It is a module of its own, which the `cpu` backend loads privately at its first use, so importing
# Lanewise does not pay for it. Only the C functions that the backend calls can be looked up in it,
# and it binds to nothing of another LLVM, so it lives beside those of Numba and Mesa.
set(LANEWISE_LLVM_CONFIG "" CACHE STRING "The llvm-config of an LLVM for the Python package to carry")
if(NOT LANEWISE_LLVM_CONFIG)
  return()
endif()

execute_process(COMMAND ${LANEWISE_LLVM_CONFIG} --link-static --libfiles native irreader passes orcjit
                OUTPUT_VARIABLE archives COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(archives UNIX_COMMAND "${archives}")

set(header ${PROJECT_SOURCE_DIR}/src/backends/cpu/llvm_api.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} functions)
string(REGEX MATCHALL "  X\\([^,]+, +[A-Za-z0-9]+" functions "${functions}")
list(TRANSFORM functions REPLACE ".* " LLVM)
list(APPEND functions LLVMGetVersion)
foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
  list(APPEND functions LLVMInitializeX86${part} LLVMInitializeAArch64${part})
endforeach()
set(exports ${CMAKE_CURRENT_BINARY_DIR}/llvm_exports.map)
file(GENERATE OUTPUT ${exports} CONTENT "LANEWISE { global: ${functions}; local: *; };\n")
# This one function would need glibc 2.36, which Ubuntu 22.04 lacks.
file(GENERATE OUTPUT random.cpp CONTENT [[
#include <random>
extern "C" unsigned arc4random() noexcept { return std::random_device()(); }
]])
list(TRANSFORM functions PREPEND LINKER:--undefined=)

add_library(lanewise_llvm MODULE ${CMAKE_CURRENT_BINARY_DIR}/random.cpp)
target_link_libraries(lanewise_llvm PRIVATE ${archives} z zstd Threads::Threads)
target_link_options(lanewise_llvm PRIVATE ${functions} LINKER:--version-script=${exports}
                    LINKER:-Bsymbolic,--gc-sections,--no-undefined,--strip-all)
set_target_properties(lanewise_llvm PROPERTIES LINK_DEPENDS ${exports})
