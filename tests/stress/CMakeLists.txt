file(GLOB sources CONFIGURE_DEPENDS *_test.cpp sabotage*.cpp)
add_executable(stress_tests ${sources})
target_link_libraries(stress_tests PRIVATE lanewise_test_support)
set_target_properties(stress_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(stress_tests SYSTEM PRIVATE
                           $<TARGET_PROPERTY:lanewise_backends,INCLUDE_DIRECTORIES>)
foreach(device cpu cuda hip webgpu)
  add_test(NAME stress.${device} COMMAND stress_tests --gtest_filter=*/${device} --gtest_brief=1)
endforeach()
# These take a GPU's whole memory.
set_tests_properties(stress.cuda stress.hip PROPERTIES RUN_SERIAL ON)
add_test(NAME stress.cache COMMAND stress_tests --gtest_filter=Killed.*)

add_library(pretend_cuda MODULE pretend_cuda.cpp)
target_link_libraries(pretend_cuda PRIVATE lanewise_settings)
add_dependencies(stress_tests pretend_cuda)
add_test(NAME stress.pretend_cuda COMMAND stress_tests --gtest_filter=Failures.*/cuda)
set_tests_properties(stress.pretend_cuda PROPERTIES ENVIRONMENT
                     LANEWISE_CUDA_DRIVER=$<TARGET_FILE:pretend_cuda>)
