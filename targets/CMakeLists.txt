chert_layer(targets *.cpp amdgpu/*.cpp nvptx/*.cpp)
chert_layer(emulator NUMERIC amdgpu/emulator/*.cpp)
