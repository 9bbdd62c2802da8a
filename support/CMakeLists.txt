chert_layer(support *.cpp)
set_source_files_properties(Tool.cpp PROPERTIES
  COMPILE_DEFINITIONS CHERT_VERSION="${PROJECT_VERSION}")
