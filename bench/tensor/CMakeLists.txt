add_executable(bench_tensor workloads.cpp)
target_include_directories(bench_tensor PRIVATE ..)
target_link_libraries(bench_tensor PRIVATE lanewise lanewise_settings)
