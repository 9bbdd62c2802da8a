# What `cmake --install` gives beside the tools: the library, its headers and find_package(chert).
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/chert)
install(DIRECTORY support dialect targets passes harness ${PROJECT_BINARY_DIR}/generated/
        DESTINATION ${headers} FILES_MATCHING PATTERN "*.h" PATTERN "*.h.inc")

target_compile_features(chert PUBLIC cxx_std_20)
install(TARGETS chert EXPORT chert INCLUDES DESTINATION ${headers} ${LLVM_INCLUDE_DIRS})

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/chert)
install(EXPORT chert NAMESPACE chert:: FILE chert-targets.cmake DESTINATION ${package})
configure_file(cmake/chert-config.cmake.in chert-config.cmake @ONLY)
write_basic_package_version_file(chert-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/chert-config.cmake
              ${PROJECT_BINARY_DIR}/chert-config-version.cmake DESTINATION ${package})
