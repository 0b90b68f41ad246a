# Each example checks its own result, and runs as a test.
foreach(example demo nbody histogram compaction shaders tiled_matmul)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE lanewise::lanewise)
  add_test(NAME example.${example} COMMAND ${example})
  set_tests_properties(example.${example} PROPERTIES
                       ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)
endforeach()
set_tests_properties(example.shaders PROPERTIES SKIP_RETURN_CODE 77)
target_link_libraries(demo PRIVATE finite_volume_solver)
add_subdirectory(finite_volume)

# tests/python/test_files.py checks this one.
add_executable(image_filter image_filter.cpp)
target_link_libraries(image_filter PRIVATE lanewise::lanewise)

add_executable(path_tracer path_tracer.cpp)
target_link_libraries(path_tracer PRIVATE lanewise::lanewise)
add_test(NAME example.path_tracer COMMAND path_tracer --quick)
set_tests_properties(example.path_tracer PROPERTIES
                     ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)

# A CUDA program. It has its own rule, so that the project needs no CUDA compiler to configure.
find_program(LANEWISE_NVCC nvcc HINTS /usr/local/cuda/bin)
if(LANEWISE_NVCC AND NOT LANEWISE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(program ${CMAKE_CURRENT_BINARY_DIR}/inside_cuda)
  add_custom_command(OUTPUT ${program} DEPENDS inside_cuda.cu lanewise VERBATIM
                     COMMAND ${LANEWISE_NVCC} -std=c++20 -I${PROJECT_SOURCE_DIR}/include -o ${program}
                             ${CMAKE_CURRENT_SOURCE_DIR}/inside_cuda.cu -L$<TARGET_FILE_DIR:lanewise>
                             -llanewise -Xlinker -rpath=$<TARGET_FILE_DIR:lanewise>)
  add_custom_target(example_inside_cuda ALL DEPENDS ${program})
  add_test(NAME example.inside_cuda COMMAND ${program})
  set_tests_properties(example.inside_cuda PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT LANEWISE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache)
endif()
