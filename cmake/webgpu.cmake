# The WebGPU backend is compiled against wgpu-native's headers, and loads its library at run time.
# Without the headers, `absent.cpp` takes its place.
option(LANEWISE_WEBGPU "Build the WebGPU backend if wgpu-native's headers are found" ON)
if(SKBUILD AND LANEWISE_WEBGPU)
  # A wheel takes both from the wgpu package, and carries the library beside its own.
  execute_process(COMMAND ${Python_EXECUTABLE} -c
                  "import importlib.util as u; print(u.find_spec('wgpu').submodule_search_locations[0])"
                  OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(WGPU_INCLUDE_DIR ${package}/resources)
  set(WGPU_CARRIED ${WGPU_INCLUDE_DIR}/libwgpu_native-release${CMAKE_SHARED_LIBRARY_SUFFIX} PARENT_SCOPE)
elseif(LANEWISE_WEBGPU)
  find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${PROJECT_SOURCE_DIR}/.deps/wgpu/include
            PATH_SUFFIXES webgpu)
  find_library(WGPU_LIBRARY wgpu_native HINTS ${PROJECT_SOURCE_DIR}/.deps/wgpu/lib)
  set(WGPU_CARRIED ${WGPU_LIBRARY} PARENT_SCOPE)
endif()

set(folder ${PROJECT_SOURCE_DIR}/src/backends/webgpu)
if(LANEWISE_WEBGPU AND WGPU_INCLUDE_DIR)
  set(name ${CMAKE_SHARED_LIBRARY_PREFIX}wgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX})
  target_include_directories(lanewise_backends SYSTEM PRIVATE ${WGPU_INCLUDE_DIR})
  set_source_files_properties(${folder}/api.cpp PROPERTIES COMPILE_DEFINITIONS
    "LANEWISE_WGPU_NAME=\"${name}\";LANEWISE_WGPU_FOUND=\"$<IF:$<BOOL:${WGPU_LIBRARY}>,${WGPU_LIBRARY},${name}>\"")
  set(left_out ${folder}/absent.cpp)
else()
  message(STATUS "Building without the WebGPU backend")
  file(GLOB left_out ${folder}/*.cpp)
  list(REMOVE_ITEM left_out ${folder}/absent.cpp)
endif()
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
