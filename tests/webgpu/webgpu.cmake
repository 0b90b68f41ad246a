lanewise_test_program(webgpu)
lanewise_test_program(shaders)
if(LANEWISE_HAS_SPIRV_TOOLS)
  target_include_directories(shaders_tests SYSTEM PRIVATE ${SPIRV_TOOLS_INCLUDE_DIR})
  target_link_libraries(shaders_tests PRIVATE ${SPIRV_TOOLS_LIBRARY})
else()
  set_source_files_properties(shaders/spirv_test.cpp shaders/spirv_meaning_test.cpp
                              PROPERTIES HEADER_FILE_ONLY ON)
endif()
add_test(NAME shaders COMMAND shaders_tests --gtest_brief=1)
add_test(NAME webgpu COMMAND webgpu_tests --gtest_brief=1)

# The same adapter without its optional features stands in for the least that WebGPU allows.
add_test(NAME webgpu.minimal COMMAND webgpu_tests --gtest_brief=1)
add_test(NAME fuzz.webgpu.minimal COMMAND fuzz_tests --gtest_filter=*/webgpu --gtest_brief=1)
set_property(TEST webgpu.minimal fuzz.webgpu.minimal APPEND PROPERTY ENVIRONMENT
             LANEWISE_WEBGPU_DISABLE=push_constants,int64,float64,float16,subgroups,timestamps,large_groups)
add_test(NAME webgpu.small_groups COMMAND webgpu_tests --gtest_filter=Groups.* --gtest_brief=1)
set_property(TEST webgpu.small_groups APPEND PROPERTY ENVIRONMENT LANEWISE_WEBGPU_DISABLE=large_groups)

# Debian's lavapipe cuts long loops short, and a recent one does not.
file(GLOB recent_lavapipe ${PROJECT_SOURCE_DIR}/.deps/lavapipe/share/vulkan/icd.d/lvp_icd.*.json)
if(recent_lavapipe)
  add_test(NAME webgpu.recent COMMAND webgpu_tests --gtest_brief=1)
  add_test(NAME conformance.webgpu.recent COMMAND conformance_tests --gtest_filter=*/webgpu --gtest_brief=1)
  add_test(NAME fuzz.webgpu.recent COMMAND fuzz_tests --gtest_filter=RandomFloatKernels.* --gtest_brief=1)
  set_property(TEST webgpu.recent conformance.webgpu.recent fuzz.webgpu.recent APPEND PROPERTY ENVIRONMENT
               VK_ICD_FILENAMES=${recent_lavapipe})
endif()
