add_executable(bench_growth growth.cpp)
target_include_directories(bench_growth PRIVATE ..)
target_link_libraries(bench_growth PRIVATE lanewise lanewise_settings)
