add_executable(bench_webgpu main.cpp)
target_include_directories(bench_webgpu PRIVATE ..)
target_link_libraries(bench_webgpu PRIVATE lanewise lanewise_settings)
