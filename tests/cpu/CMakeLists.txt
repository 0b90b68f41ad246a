add_test(NAME cpu COMMAND cpu_tests --gtest_brief=1)

# Runs the cpu device's tests again, with the environment variables that follow the name.
function(lanewise_test_cpu_with name)
  add_test(NAME cpu.${name} COMMAND cpu_tests --gtest_brief=1 --gtest_filter=Cpu.*:Linking.*)
  add_test(NAME conformance.cpu.${name} COMMAND conformance_tests --gtest_filter=*/cpu --gtest_brief=1)
  add_test(NAME fuzz.cpu.${name} COMMAND fuzz_tests --gtest_filter=*/cpu --gtest_brief=1)
  set_tests_properties(cpu.${name} conformance.cpu.${name} fuzz.cpu.${name}
                       PROPERTIES ENVIRONMENT "${ARGN}")
endfunction()

find_file(LANEWISE_OLDEST_LLVM libLLVM-15.so.1 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(LANEWISE_OLDEST_LLVM)
  lanewise_test_cpu_with(llvm15 LANEWISE_LLVM=${LANEWISE_OLDEST_LLVM} LANEWISE_THREADS=5)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  lanewise_test_cpu_with(sse LANEWISE_CPU_ISA=sse4.2 LANEWISE_THREADS=1)
  # The width of the registers decides how a row is sorted.
  include(CheckCXXSourceRuns)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx2\"); }" HOST_HAS_AVX2)
  set(narrower sse4.2)
  if(HOST_HAS_AVX2)
    list(APPEND narrower avx2)
  endif()
  foreach(isa ${narrower})
    add_test(NAME sorting.cpu.${isa}
             COMMAND algorithms_tests --gtest_filter=*Sorting.*/cpu:*Networks*/cpu --gtest_brief=1)
    set_tests_properties(sorting.cpu.${isa} PROPERTIES ENVIRONMENT LANEWISE_CPU_ISA=${isa})
  endforeach()
endif()
lanewise_show_skips()
