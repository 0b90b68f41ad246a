# The extension module. The build folder of this directory holds an importable package.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "${Python_EXECUTABLE} has no nanobind.\nFix: install it with pip.")
endif()
find_package(nanobind 3.1 CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lanewise)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lanewise
     lanewise/*.py lanewise/py.typed)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lanewise/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
if(SKBUILD_SABI_VERSION)
  # One wheel for many versions of Python. The package nanobind-backend has the part that differs.
  set(stable_abi BACKEND_MODULE nanobind_backend)
endif()
# Small calls are mostly spent here, so it is optimised for speed and not for size.
nanobind_add_module(lanewise_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN lanewise ${stable_abi}
                    ${sources})
target_link_libraries(lanewise_python PRIVATE lanewise lanewise_settings)
# GCC 12 then finds false faults in tuples of optional tensors.
target_compile_options(lanewise_python PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_include_directories(lanewise_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(lanewise_python PRIVATE LANEWISE_VERSION="${PROJECT_VERSION}")
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                      INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
nanobind_add_stub(lanewise_stub MODULE bare_core OUTPUT ${package}/_core.pyi
                  INCLUDE_PRIVATE PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub/patterns.txt
                  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/stub
                  DEPENDS lanewise_python)

# What a wheel holds beside the Python sources. It cannot hold links, so files get their load names.
set(in_wheel DESTINATION lanewise COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS lanewise_python LIBRARY ${in_wheel})
install(FILES ${package}/_core.pyi ${in_wheel})
install(PROGRAMS $<TARGET_FILE:lanewise> RENAME $<TARGET_SONAME_FILE_NAME:lanewise> ${in_wheel})
if(WGPU_CARRIED)
  install(PROGRAMS ${WGPU_CARRIED} RENAME libwgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX} ${in_wheel})
endif()
include(${PROJECT_SOURCE_DIR}/cmake/carried_llvm.cmake)
if(TARGET lanewise_llvm)
  install(TARGETS lanewise_llvm LIBRARY ${in_wheel})
endif()
set(LANEWISE_NOTICES "" CACHE PATH "A folder with the licences of what the Python package carries")
if(LANEWISE_NOTICES)
  install(DIRECTORY ${LANEWISE_NOTICES}/ DESTINATION lanewise/licenses COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(TARGET lanewise_cli)
  install(TARGETS lanewise_cli RUNTIME ${in_wheel})
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/cli/lanewise ${package}/lanewise SYMBOLIC)
endif()
