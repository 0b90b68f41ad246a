add_executable(bench_algorithms workloads.cpp)
target_include_directories(bench_algorithms PRIVATE ..)
target_link_libraries(bench_algorithms PRIVATE lanewise lanewise_settings)
