# Machine code in an exported file is used only by a library that makes and calls it in the same way.
# So the name of a release holds a digest of the sources that decide that, beside the version.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(release_root ${PROJECT_SOURCE_DIR})
  set(release_watch CONFIGURE_DEPENDS)
endif()
set(release_patterns "")
foreach(folder include/lanewise/ir src/ir src/math src/passes src/codegen src/runtime
        src/backends/cpu src/backends/cuda src/io/library)
  list(APPEND release_patterns ${release_root}/${folder}/*.cpp ${release_root}/${folder}/*.hpp)
endforeach()
file(GLOB_RECURSE release_sources ${release_watch} ${release_patterns})

if(CMAKE_SCRIPT_MODE_FILE)
  set(digests "")
  foreach(source IN LISTS release_sources)
    file(SHA256 ${source} digest)
    string(APPEND digests ${digest})
  endforeach()
  string(SHA256 digest "${digests}")
  string(SUBSTRING ${digest} 0 12 digest)
  file(WRITE ${output} "namespace lanewise::detail {\n"
       "const char* release_name() { return \"${version}+${digest}\"; }\n}  // namespace lanewise::detail\n")
else()
  set(output ${CMAKE_CURRENT_BINARY_DIR}/release_name.cpp)
  add_custom_command(OUTPUT ${output} DEPENDS ${release_sources} ${CMAKE_CURRENT_LIST_FILE} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -Drelease_root=${release_root} -Doutput=${output}
                             -Dversion=${PROJECT_VERSION} -P ${CMAKE_CURRENT_LIST_FILE})
  add_library(lanewise_release OBJECT ${output})
  lanewise_add_objects(lanewise_release)
endif()
