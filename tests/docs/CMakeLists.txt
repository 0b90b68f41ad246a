file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT examples.cpp DEPENDS extract.py ${pages}
                   COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/extract.py examples.cpp ${pages})
add_executable(docs_tests ${CMAKE_CURRENT_BINARY_DIR}/examples.cpp)
lanewise_use_test_support(docs_tests)
# An example may end by naming its result.
target_compile_options(docs_tests PRIVATE -Wno-unused-variable -Wno-unused-but-set-variable)
add_test(NAME docs COMMAND docs_tests --gtest_brief=1)
