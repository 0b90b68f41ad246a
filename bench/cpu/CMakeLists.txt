# run.py builds the peers, for the processor that it runs on.
add_executable(bench_cpu kernels.cpp)
target_link_libraries(bench_cpu PRIVATE lanewise::lanewise lanewise_settings)
