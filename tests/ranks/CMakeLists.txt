add_executable(ranks_tests ranks_test.cpp)
target_include_directories(ranks_tests PRIVATE ..)
target_link_libraries(ranks_tests PRIVATE lanewise::mpi lanewise_settings GTest::gtest)
target_compile_options(ranks_tests PRIVATE -O0)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(device cpu cuda hip webgpu)
  add_test(NAME ranks.${device} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
           ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:ranks_tests> $<TARGET_FILE:finite_volume> ${device})
  set_tests_properties(ranks.${device} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)
endforeach()
