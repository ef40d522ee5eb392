add_executable(call_overhead call_overhead.cpp)
target_link_libraries(call_overhead PRIVATE restride restride_options)

# These compare with plain loops, compiled for the machine that builds them.
foreach(name executor kernels)
  add_executable(${name} ${name}.cpp)
  target_compile_options(${name} PRIVATE -march=native)
  target_link_libraries(${name} PRIVATE restride restride_options OpenMP::OpenMP_CXX)
endforeach()
target_include_directories(kernels PRIVATE ${PROJECT_SOURCE_DIR}/examples)

# The kernels' twins in CUDA C++. Enabling CMake's CUDA language would slow every configuration.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
  add_custom_command(OUTPUT kernels_nvcc.o DEPENDS kernels_nvcc.cu kernels_nvcc.hpp
                     COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O3 -std=c++20 -arch=sm_90 -Xcompiler=-fPIC
                             -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels_nvcc.cu -o kernels_nvcc.o)
  target_sources(kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernels_nvcc.o)
  target_compile_definitions(kernels PRIVATE RESTRIDE_HAS_NVCC)
  target_link_libraries(kernels PRIVATE CUDA::cudart_static)
  # A toolkit that does not suit the compiler must not break the usual build.
  set_target_properties(kernels PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
