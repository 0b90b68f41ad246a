add_executable(bench_cuda main.cpp kernels.cpp runtime.cpp)
target_include_directories(bench_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_cuda PRIVATE lanewise lanewise_settings)
