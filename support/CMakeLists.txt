chert_layer(support *.cpp)

set(identity ${PROJECT_BINARY_DIR}/generated/support/Version.inc)
add_custom_target(chert-identity BYPRODUCTS ${identity} COMMENT "Identifying the build"
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
          -DOUTPUT=${identity} -P ${PROJECT_SOURCE_DIR}/cmake/Identify.cmake)
add_dependencies(chert-support chert-identity)
set_source_files_properties(Version.cpp PROPERTIES OBJECT_DEPENDS ${identity})
