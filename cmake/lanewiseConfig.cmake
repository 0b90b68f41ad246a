# The installed package: lanewise::lanewise, and with the component `mpi` also lanewise::mpi.
include(${CMAKE_CURRENT_LIST_DIR}/lanewiseTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/lanewiseEmbed.cmake)

if(mpi IN_LIST lanewise_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/lanewiseMpiTargets.cmake)
  if(NOT DEFINED MPI_CXX_SKIP_MPICXX)
    set(MPI_CXX_SKIP_MPICXX ON)
  endif()
  find_package(MPI 3 QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/lanewiseMpiTargets.cmake)
    set(lanewise_mpi_FOUND TRUE)
  endif()
endif()

foreach(lanewise_component IN LISTS lanewise_FIND_COMPONENTS)
  if(lanewise_FIND_REQUIRED_${lanewise_component} AND NOT lanewise_${lanewise_component}_FOUND)
    set(lanewise_FOUND FALSE)
    string(CONCAT lanewise_NOT_FOUND_MESSAGE "The component ${lanewise_component} is missing. "
           "Fix: the only component is mpi; install MPI, and then build and install Lanewise.")
  endif()
endforeach()
