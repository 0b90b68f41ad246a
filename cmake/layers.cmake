# One object library for each layer, all linked into the one shared library `lanewise`.

# Settings for the project's own code. Users do not inherit them.
add_library(lanewise_settings INTERFACE)
target_compile_features(lanewise_settings INTERFACE cxx_std_20)
target_include_directories(lanewise_settings INTERFACE
                           ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# The interpreter and constant folding must round after every operation, as the devices do.
target_compile_options(lanewise_settings INTERFACE -Wall -Wextra -ffp-contract=off
                       $<$<BOOL:${LANEWISE_WERROR}>:-Werror>)
# Clang 19 warns about the inside of libstdc++ 12's std::stable_sort.
target_compile_options(lanewise_settings INTERFACE
                       $<$<CXX_COMPILER_ID:Clang>:-Wno-error=deprecated-declarations>)
target_link_libraries(lanewise_settings INTERFACE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
if(LANEWISE_SANITIZE)
  add_compile_options(-fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LANEWISE_SANITIZE})
endif()

add_library(lanewise SHARED)
add_library(lanewise::lanewise ALIAS lanewise)
target_compile_features(lanewise PUBLIC cxx_std_20)
target_include_directories(lanewise PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:include>)
target_link_libraries(lanewise PRIVATE $<BUILD_INTERFACE:lanewise_settings>)
set_target_properties(lanewise PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Vulkan drivers bring their own copies of the static libraries in it.
  target_link_options(lanewise PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL)
endif()

# The same objects, for the tests and benchmarks that reach what the shared library hides.
add_library(lanewise_internals STATIC EXCLUDE_FROM_ALL)
target_link_libraries(lanewise_internals PUBLIC lanewise_settings)

# Links both with other libraries.
function(lanewise_link)
  target_link_libraries(lanewise PRIVATE "$<BUILD_INTERFACE:${ARGN}>")
  target_link_libraries(lanewise_internals PRIVATE ${ARGN})
endfunction()

# Makes an object library a part of both.
function(lanewise_add_objects objects)
  target_link_libraries(${objects} PRIVATE lanewise_settings)
  target_compile_options(${objects} PRIVATE -fno-semantic-interposition)
  set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  foreach(library lanewise lanewise_internals)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

# Half of a source's time goes into the headers and templates that its neighbours use too. So the
# sources of a folder are compiled in batches, and their private names must differ.
function(lanewise_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${LANEWISE_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    math(EXPR count_${folder} "0${count_${folder}} + 1")
    math(EXPR batch "${count_${folder}} / 20")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()

# Adds the layer in the folder `name`, with every source below it.
function(lanewise_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/grid/mpi/[^/]*$")  # A library of its own: see mpi.cmake.
  add_library(lanewise_${name} OBJECT ${sources})
  lanewise_add_objects(lanewise_${name})
  lanewise_compile_together(lanewise_${name} ${sources})
endfunction()
