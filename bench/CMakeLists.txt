add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(webgpu)
add_subdirectory(tensor)
