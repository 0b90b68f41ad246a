cmake_minimum_required(VERSION 3.21)
project(lanewise VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Write a kernel once; run it bounds-checked on any GPU or CPU")

option(LANEWISE_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_BUILD_BENCH "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LANEWISE_WERROR "Treat compiler warnings as errors" OFF)
set(LANEWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_package(fmt 8 REQUIRED)
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

include(cmake/layers.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(LANEWISE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(LANEWISE_BUILD_BENCH)
  add_subdirectory(bench)
endif()
