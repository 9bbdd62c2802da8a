chert_layer(harness *.cpp */*.cpp)
chert_layer(reference NUMERIC reference/numeric/*.cpp)
target_link_libraries(chert-reference PRIVATE Eigen3::Eigen)

# ONNX's own library would bring all of protobuf's reflection. Its schema needs only the lite runtime.
set(generated ${PROJECT_BINARY_DIR}/generated)
add_custom_command(OUTPUT ${generated}/onnx/onnx.pb.cc ${generated}/onnx/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated}/onnx -I$<PATH:GET_PARENT_PATH,${ONNX_SCHEMA}> onnx.proto
  DEPENDS ${ONNX_SCHEMA})
file(MAKE_DIRECTORY ${generated}/onnx)
add_library(chert-onnx-schema OBJECT ${generated}/onnx/onnx.pb.cc)
target_compile_options(chert-onnx-schema PRIVATE -O1)
add_dependencies(chert-harness chert-onnx-schema)
target_sources(chert PRIVATE $<TARGET_OBJECTS:chert-onnx-schema>)
