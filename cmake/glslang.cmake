# glslang compiles GLSL to SPIR-V. Without it, `Shader::glsl` throws `Unsupported`.
# Its own CMake package is not used, since Debian's fails unless its programs are installed too.
option(LANEWISE_GLSL "Build the reader of GLSL if glslang is found" ON)
find_path(GLSLANG_INCLUDE_DIR glslang/Public/ResourceLimits.h)
set(glslang_libraries)
# Newer versions have folded all but the first three into one.
foreach(name SPIRV glslang-default-resource-limits glslang MachineIndependent GenericCodeGen
             OGLCompiler OSDependent)
  find_library(GLSLANG_${name}_LIBRARY ${name})
  if(GLSLANG_${name}_LIBRARY)
    list(APPEND glslang_libraries ${GLSLANG_${name}_LIBRARY})
  endif()
endforeach()

if(LANEWISE_GLSL AND LANEWISE_HAS_SPIRV_TOOLS AND GLSLANG_INCLUDE_DIR AND GLSLANG_glslang_LIBRARY AND
   GLSLANG_glslang-default-resource-limits_LIBRARY)
  set(LANEWISE_HAS_GLSLANG ON CACHE INTERNAL "")
  target_include_directories(lanewise_compute SYSTEM PRIVATE ${GLSLANG_INCLUDE_DIR})
else()
  set(LANEWISE_HAS_GLSLANG OFF CACHE INTERNAL "")
  message(STATUS "Building without GLSL shaders")
endif()
lanewise_shader_reader(glsl ${LANEWISE_HAS_GLSLANG} ${glslang_libraries})
