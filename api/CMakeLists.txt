# Two shared libraries, each with its LLVM inside: chert's C API, and what MIGraphX finds as rocMLIR.
set(CHERT_MIGRAPHX_API_VERSION 5 CACHE STRING "The version of rocMLIR's interface: 4, 5 or 6")
if(NOT CHERT_MIGRAPHX_API_VERSION MATCHES "^[456]$")
  message(FATAL_ERROR "CHERT_MIGRAPHX_API_VERSION must be 4, 5 or 6")
endif()

# lld takes what it needs from the archives, whatever their order.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a
     ${LLVM_LIBRARY_DIR}/libPolly*.a)
set(irFunctions ${LLVM_LIBRARY_DIR}/libMLIRCAPIIR.a)
list(REMOVE_ITEM archives ${irFunctions})

# Of the sources in `folder`. It exports only what the folder's exports.map lists.
function(chert_shared_library target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/exports.map)
  add_library(${target} SHARED ${sources})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        LINK_DEPENDS ${exports})
  chert_use_precompiled(${target})
  add_dependencies(${target} chert chert-generated)
  target_link_libraries(${target} PRIVATE chert-options $<TARGET_FILE:chert> ${archives} z zstd
                        ${Protobuf_LITE_LIBRARY})
  # Threads of LLVM's may outlive the host's last call, so the library stays loaded.
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},-Bsymbolic
                      LINKER:--as-needed,--gc-sections,--strip-all,-z,nodelete)
endfunction()

set(written ${CMAKE_CURRENT_SOURCE_DIR}/rocmlir/include)

function(chert_rocmlir_library target version)
  set(configured ${CMAKE_CURRENT_BINARY_DIR}/include${version})
  configure_file(${written}/mlir-c/Dialect/MIGraphX.h.in ${configured}/mlir-c/Dialect/MIGraphX.h @ONLY)
  chert_shared_library(${target} rocmlir)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME chert-rocmlir${version})
  target_include_directories(${target} SYSTEM PRIVATE ${written} ${configured})
  # The host needs all of MLIR's C functions on IR.
  target_link_libraries(${target} PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${irFunctions}>)
endfunction()

chert_shared_library(chert-c c)
chert_rocmlir_library(rockCompiler ${CHERT_MIGRAPHX_API_VERSION})
add_custom_target(chert-libraries DEPENDS chert-c rockCompiler)
foreach(version 4 5 6)
  if(CHERT_TESTS AND NOT version EQUAL CHERT_MIGRAPHX_API_VERSION)
    chert_rocmlir_library(rockCompiler${version} ${version})
  endif()
endforeach()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Each is a package of its own, since neither needs the LLVM that find_package(chert) looks for.
function(chert_install_package package target version)
  set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/${package})
  install(TARGETS ${target} EXPORT ${package} INCLUDES DESTINATION ${ARGN})
  install(EXPORT ${package} NAMESPACE ${package}:: FILE ${package}Config.cmake DESTINATION ${folder})
  write_basic_package_version_file(${package}ConfigVersion.cmake VERSION ${version}
                                   COMPATIBILITY SameMajorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}ConfigVersion.cmake DESTINATION ${folder})
endfunction()

install(FILES c/include/chert.h TYPE INCLUDE)
chert_install_package(chert-c chert-c ${PROJECT_VERSION} ${CMAKE_INSTALL_INCLUDEDIR})

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/rocmlir)
install(DIRECTORY ${LLVM_INCLUDE_DIR}/mlir-c/ ${written}/mlir-c/
                  ${CMAKE_CURRENT_BINARY_DIR}/include${CHERT_MIGRAPHX_API_VERSION}/mlir-c/
        DESTINATION ${headers}/mlir-c FILES_MATCHING PATTERN "*.h")
chert_install_package(rocMLIR rockCompiler 1.0.0 ${headers})
