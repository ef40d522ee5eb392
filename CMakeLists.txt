cmake_minimum_required(VERSION 4.4)
project(restride VERSION 0.1.0 LANGUAGES CXX)

# Clang serves for the sanitizers. Cross compilers lag, and conda-forge's GCC 15 serves for Arm.
set(oldest_GNU 16)
set(oldest_Clang 22)
if(NOT CMAKE_CROSSCOMPILING
   AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "Restride needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, and "
                      "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}; set CXX")
endif()
# There are no modules, and the search for them preprocesses every file again.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

option(RESTRIDE_TESTS "Build the C++ tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RESTRIDE_INSTALL "Build a shared library, and install it as a package" ${PROJECT_IS_TOP_LEVEL})
option(RESTRIDE_PYTHON "Build the Python extension" OFF)
set(RESTRIDE_SANITIZE "" CACHE STRING "Sanitize with Clang: address (with undefined) or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)

# Settings for all of the project's own code. Results must not depend on fused multiply-adds.
# Nothing reads floating-point flags or errno, and keeping them would stop loops from vectorising.
add_library(restride_options INTERFACE)
target_compile_options(restride_options INTERFACE -Wall -Wextra -Wshadow
                       -Wno-missing-field-initializers -ffp-contract=off -fno-trapping-math
                       -fno-math-errno)
target_include_directories(restride_options INTERFACE src)

file(GLOB_RECURSE restride_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(restride STATIC ${restride_sources})
add_library(restride::restride ALIAS restride)
target_compile_features(restride PUBLIC cxx_std_23)
target_include_directories(restride PUBLIC include)
target_link_libraries(restride PRIVATE restride_options hwy::hwy OpenMP::OpenMP_CXX
                      ${CMAKE_DL_LIBS})
set_target_properties(restride PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
include(cmake/vulkan.cmake)
# The public headers make their own names visible. That must not keep them from being inlined.
target_compile_options(restride PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

if(RESTRIDE_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
if(RESTRIDE_INSTALL)
  include(cmake/install.cmake)
endif()
if(RESTRIDE_PYTHON)
  add_subdirectory(python)
endif()
if(RESTRIDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  # Timings mean nothing in these builds.
  if(NOT RESTRIDE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(bench)
  endif()
endif()
