# Installs the library, its headers, wgpu-native, and the files for `find_package` and pkg-config.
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
install(FILES ${PROJECT_SOURCE_DIR}/cmake/lanewiseConfig.cmake
        ${PROJECT_SOURCE_DIR}/cmake/lanewiseEmbed.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanewiseConfigVersion.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
if(WGPU_CARRIED)
  # In a folder of its own, so that it replaces no other copy.
  file(REAL_PATH ${WGPU_CARRIED} wgpu_file)
  install(PROGRAMS ${wgpu_file} RENAME libwgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX}
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/lanewise)
endif()

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(${PROJECT_SOURCE_DIR}/cmake/lanewise.pc.in lanewise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanewise.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME lanewise-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
