add_library(lanewise_test_support STATIC support/devices.cpp support/main.cpp
            support/other_processors.cpp)
target_include_directories(lanewise_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lanewise_test_support PUBLIC lanewise_internals GTest::gtest)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS
                            LANEWISE_TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")
# The work happens in the library and the kernels, so optimising the tests only slows the build.
target_compile_options(lanewise_test_support PUBLIC -O0)

target_precompile_headers(lanewise_test_support PRIVATE <gtest/gtest.h> <lanewise/lanewise.hpp>)

# Gives a program the tests' `main`, their devices and their precompiled headers.
function(lanewise_use_test_support target)
  target_link_libraries(${target} PRIVATE lanewise_test_support)
  target_precompile_headers(${target} REUSE_FROM lanewise_test_support)
endfunction()

# Has CTest show each test of this folder as skipped if it ran nothing.
function(lanewise_show_skips)
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Builds the program `name` from the sources in the folder of that name.
function(lanewise_test_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  lanewise_use_test_support(${name}_tests)
endfunction()

lanewise_test_program(algorithms)
lanewise_test_program(allocations)
lanewise_test_program(conformance)
lanewise_test_program(cpu)
lanewise_test_program(fuzz)
lanewise_test_program(grid)
lanewise_test_program(tensor)
lanewise_test_program(unit)
lanewise_embed(unit_tests version_1 exported/version_1.lwk)
# Not the example's own library, which would bring a second Lanewise with it.
target_sources(grid_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples/finite_volume/simulation.cpp)
target_include_directories(grid_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)

# The same list as `device_names()`.
foreach(device reference lowered lowered_aarch64 lowered_avx512 lowered_gfx90a lowered_gfx1100
        cpu cuda hip webgpu)
  add_test(NAME conformance.${device} COMMAND conformance_tests --gtest_filter=*/${device} --gtest_brief=1)
  add_test(NAME fuzz.${device} COMMAND fuzz_tests --gtest_filter=*/${device} --gtest_brief=1)
endforeach()
foreach(device reference lowered cpu cuda hip webgpu)
  add_test(NAME algorithms.${device} COMMAND algorithms_tests --gtest_filter=*/${device} --gtest_brief=1)
  add_test(NAME grid.${device} COMMAND grid_tests --gtest_filter=*/${device} --gtest_brief=1)
  add_test(NAME tensor.${device} COMMAND tensor_tests --gtest_filter=*/${device} --gtest_brief=1)
endforeach()
add_test(NAME tensor.unfused COMMAND tensor_tests --gtest_brief=1
         --gtest_filter=Programs.*/reference:Programs.*/cpu:Programs.*/cuda:Programs.*/webgpu)
set_tests_properties(tensor.unfused PROPERTIES ENVIRONMENT LANEWISE_FUSE=0)
# The others check the bounds of the library's own kernels. These run them as users do.
foreach(program algorithms tensor)
  add_test(NAME ${program}.unchecked COMMAND ${program}_tests --gtest_brief=1
           --gtest_filter=*/lowered:*/cpu:*/cuda)
  set_tests_properties(${program}.unchecked PROPERTIES ENVIRONMENT LANEWISE_CHECK_LIBRARY=0)
endforeach()
add_test(NAME algorithms.reproducible COMMAND algorithms_tests --gtest_brief=1
         --gtest_filter=Cumulative.*/cpu:Fft.*/cpu:Products.*/cpu:Cumulative.*/cuda:Products.*/cuda-*Attention*)
add_test(NAME tensor.reproducible COMMAND tensor_tests --gtest_brief=1
         --gtest_filter=Reductions.*/cpu:Reductions.*/cuda)
set_tests_properties(algorithms.reproducible tensor.reproducible PROPERTIES
                     ENVIRONMENT LANEWISE_REPRODUCIBLE=1)
add_test(NAME fuzz.passes COMMAND fuzz_tests --gtest_filter=Passes.*)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)
add_test(NAME allocations COMMAND allocations_tests --gtest_filter=*/cpu:*/cuda)

if(NOT LANEWISE_SANITIZE)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_subdirectory(docs)
  add_test(NAME compile_errors COMMAND Python3::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/check.py ${CMAKE_CXX_COMPILER})
  find_program(LANEWISE_CLANG NAMES clang++-19 clang++)
  if(LANEWISE_CLANG AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    add_test(NAME compile_errors.clang COMMAND Python3::Interpreter
             ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/check.py ${LANEWISE_CLANG})
  endif()
  add_test(NAME package COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/package/check.py
           ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
if(LANEWISE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(arm)
add_subdirectory(cpu)
add_subdirectory(stress)
if(TARGET lanewise::mpi)
  add_subdirectory(ranks)
endif()
include(headers/headers.cmake)
include(webgpu/webgpu.cmake)
if(HIPRTC_LIBRARY)
  set_property(TEST shaders APPEND PROPERTY ENVIRONMENT LANEWISE_HIPRTC=${HIPRTC_LIBRARY})
endif()
add_subdirectory(parsers)
lanewise_show_skips()
