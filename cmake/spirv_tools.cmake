# SPIRV-Tools validates foreign SPIR-V. Without it, `Shader::spirv` throws `Unsupported`.
find_path(SPIRV_TOOLS_INCLUDE_DIR spirv-tools/libspirv.h)
find_library(SPIRV_TOOLS_LIBRARY SPIRV-Tools)

if(SPIRV_TOOLS_INCLUDE_DIR AND SPIRV_TOOLS_LIBRARY)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/src/compute/foreign/spirv/validate.cpp PROPERTIES
                              COMPILE_DEFINITIONS LANEWISE_HAS_SPIRV_TOOLS)
  target_include_directories(lanewise_compute SYSTEM PRIVATE ${SPIRV_TOOLS_INCLUDE_DIR})
  target_link_libraries(lanewise PRIVATE ${SPIRV_TOOLS_LIBRARY})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Vulkan drivers bring their own copies.
    target_link_options(lanewise PRIVATE LINKER:--exclude-libs,libSPIRV-Tools.a)
  endif()
else()
  message(STATUS "Building without SPIR-V shaders")
endif()
