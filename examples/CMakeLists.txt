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
