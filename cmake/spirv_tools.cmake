# SPIRV-Tools validates and simplifies foreign SPIR-V. Without it, `absent.cpp` takes the place of
# its folder, and `Shader::spirv` throws `Unsupported`.
find_path(SPIRV_TOOLS_INCLUDE_DIR spirv-tools/optimizer.hpp)
find_path(SPIRV_HEADERS_INCLUDE_DIR spirv/unified1/spirv.hpp)
find_library(SPIRV_TOOLS_LIBRARY SPIRV-Tools)
find_library(SPIRV_TOOLS_OPT_LIBRARY SPIRV-Tools-opt)

# Builds a folder of src/compute/foreign with these libraries, or else only its `absent.cpp`.
function(lanewise_shader_reader name found)
  set(folder ${PROJECT_SOURCE_DIR}/src/compute/foreign/${name})
  if(found)
    set(left_out ${folder}/absent.cpp)
    lanewise_link(${ARGN})
  else()
    file(GLOB left_out ${folder}/*.cpp)
    list(REMOVE_ITEM left_out ${folder}/absent.cpp)
  endif()
  set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
endfunction()

if(SPIRV_TOOLS_INCLUDE_DIR AND SPIRV_HEADERS_INCLUDE_DIR AND SPIRV_TOOLS_LIBRARY AND SPIRV_TOOLS_OPT_LIBRARY)
  set(LANEWISE_HAS_SPIRV_TOOLS ON CACHE INTERNAL "")
  target_include_directories(lanewise_compute SYSTEM PRIVATE ${SPIRV_TOOLS_INCLUDE_DIR}
                             ${SPIRV_HEADERS_INCLUDE_DIR})
else()
  set(LANEWISE_HAS_SPIRV_TOOLS OFF CACHE INTERNAL "")
  message(STATUS "Building without SPIR-V shaders")
endif()
# glslang's libraries need those of SPIRV-Tools, and so come first.
include(${CMAKE_CURRENT_LIST_DIR}/glslang.cmake)
lanewise_shader_reader(spirv ${LANEWISE_HAS_SPIRV_TOOLS} ${SPIRV_TOOLS_OPT_LIBRARY} ${SPIRV_TOOLS_LIBRARY})
