file(GLOB mains CONFIGURE_DEPENDS chert-*.cpp)
add_custom_target(chert-tools)
foreach(main ${mains})
  get_filename_component(tool ${main} NAME_WE)
  add_executable(${tool} ${main})
  target_link_libraries(${tool} PRIVATE chert)
  chert_use_precompiled(${tool})
  add_dependencies(chert-tools ${tool})
  set_target_properties(${tool} PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
  install(TARGETS ${tool})
endforeach()

# Only scripts/package links it. It is compiled here for the linters, and so that it cannot rot.
add_library(chert-multi-call OBJECT MultiCall.cpp)
