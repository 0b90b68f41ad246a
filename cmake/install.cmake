# Installs the library, its headers and the files for `find_package(lanewise)`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanewise)
install(TARGETS lanewise EXPORT lanewise)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lanewise TYPE INCLUDE)
install(EXPORT lanewise NAMESPACE lanewise:: FILE lanewiseTargets.cmake DESTINATION ${package_dir})
if(TARGET lanewise_mpi)
  install(TARGETS lanewise_mpi EXPORT lanewise_mpi)
  install(EXPORT lanewise_mpi NAMESPACE lanewise:: FILE lanewiseMpiTargets.cmake
          DESTINATION ${package_dir})
endif()
install(FILES ${PROJECT_SOURCE_DIR}/cmake/lanewiseConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
