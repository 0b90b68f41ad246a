# In order: a layer includes only those before it. tools/check_layers.py reads this list.
foreach(layer core ir lang math passes derive codegen runtime backends platform compute tensor
        gradient fft linalg sparse spatial grid io)
  lanewise_layer(${layer})
endforeach()

# Two layers have folders by job. These are in order too, and the same tool holds them to it.
set(runtime_folders driver streams memory reports device work variants launch)
set(tensor_folders graph operands methods schedule emit multiply run defer complex index sort scan
    matmul statistics functions interop)

target_include_directories(lanewise_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(lanewise_io PRIVATE PNG::PNG)
lanewise_link(PNG::PNG)
include(${PROJECT_SOURCE_DIR}/cmake/webgpu.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/spirv_tools.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/mpi.cmake)
