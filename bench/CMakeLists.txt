add_subdirectory(algorithms)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(webgpu)
add_subdirectory(tensor)
add_subdirectory(grid)

add_executable(bench_probe probe.cpp)
target_link_libraries(bench_probe PRIVATE lanewise lanewise_settings)
