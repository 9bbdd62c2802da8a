chert_layer(targets *.cpp amdgpu/*.cpp amdgpu/loops/*.cpp amdgpu/repairs/*.cpp nvptx/*.cpp runtime/*.cpp)
chert_layer(emulator NUMERIC amdgpu/emulator/*.cpp amdgpu/emulator/*/*.cpp amdgpu/timing/*.cpp)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # For the functions that have an AVX-512 version; it asks nothing more of the host.
  target_compile_options(chert-emulator PRIVATE -mprefer-vector-width=512)
endif()
