# lanewise_embed(<target> <name> <file>)
#
# Puts an exported file into a program or a library. Its sources can then include "<name>.hpp", and
# pass <name>() to lw::Library::load. The file may be the output of a custom command.

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  # The assembler copies the file, which takes no time even for a large one. The digest makes the
  # source change with it, for ccache and the like.
  file(SHA256 "${file}" digest)
  set(path "${file}")
  foreach(language assembler c++)
    string(REPLACE "\\" "\\\\" path "${path}")
    string(REPLACE "\"" "\\\"" path "${path}")
  endforeach()
  set(start lanewise_embedded_${name})
  file(SIZE "${file}" size)
  file(WRITE "${source}" "#include \"${name}.hpp\"\n\n"
       "asm(\".pushsection .rodata\\n.globl ${start}\\n.hidden ${start}\\n${start}:\\n\"\n"
       "    \".incbin \\\"${path}\\\"\\n.ascii \\\"${digest}\\\"\\n.popsection\\n\");\n"
       "extern \"C\" const std::byte ${start}[];\n\n"
       "std::span<const std::byte> ${name}() { return {${start}, ${size}U}; }\n")
  return()
endif()

function(lanewise_embed target name file)
  if(ARGN OR NOT name MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    message(FATAL_ERROR "lanewise_embed is given \"${ARGV}\".\n"
            "Fix: give it a target, a name that a C++ function can have, and one file.")
  endif()
  get_filename_component(file "${file}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded")
  file(CONFIGURE OUTPUT "${folder}/${name}.hpp" CONTENT
       "#pragma once\n\n#include <cstddef>\n#include <span>\n\nstd::span<const std::byte> ${name}();\n")
  add_custom_command(OUTPUT "${folder}/${name}.cpp" DEPENDS "${file}" VERBATIM
                     COMMAND ${CMAKE_COMMAND} -Dname=${name} "-Dfile=${file}"
                             "-Dsource=${folder}/${name}.cpp" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  target_sources(${target} PRIVATE "${folder}/${name}.cpp")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
