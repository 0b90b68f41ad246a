add_executable(lanewise_cli bench.cpp cache.cpp devices.cpp inspect.cpp main.cpp pictures.cpp run.cpp run_options.cpp)
target_include_directories(lanewise_cli PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lanewise_cli PRIVATE lanewise lanewise_settings CLI11::CLI11)
target_compile_definitions(lanewise_cli PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
# Only main.cpp includes CLI11, which is slow to optimise and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# In a wheel the library is beside the program.
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set_target_properties(lanewise_cli PROPERTIES OUTPUT_NAME lanewise
                      INSTALL_RPATH "${origin};${origin}/${to_libraries}")
install(TARGETS lanewise_cli)
