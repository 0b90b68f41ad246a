add_executable(bench_cuda main.cpp foreign.cpp kernels.cpp runtime.cpp)
target_compile_definitions(bench_cuda PRIVATE LANEWISE_FOREIGN_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/foreign.cu")
target_include_directories(bench_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(bench_cuda PRIVATE lanewise_internals)
