# The optional component lanewise::mpi, a library of its own so that other programs need no MPI.
option(LANEWISE_MPI "Build lanewise::mpi if MPI is found" ON)
if(LANEWISE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
endif()
if(NOT LANEWISE_MPI OR NOT MPI_CXX_FOUND)
  message(STATUS "Building without lanewise::mpi")
  return()
endif()

add_library(lanewise_mpi SHARED grid/mpi/transport.cpp)
add_library(lanewise::mpi ALIAS lanewise_mpi)
target_link_libraries(lanewise_mpi PUBLIC lanewise MPI::MPI_CXX
                      PRIVATE $<BUILD_INTERFACE:lanewise_settings>)
set_target_properties(lanewise_mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      INSTALL_RPATH $ORIGIN)
