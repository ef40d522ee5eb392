# The system's package where CMake finds one, and a pinned release otherwise.
include(FetchContent)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Otherwise the dependencies' own cache entries would replace these settings.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
set(INSTALL_GTEST OFF)
set(HWY_ENABLE_CONTRIB OFF)
set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_INSTALL OFF)
set(HWY_ENABLE_TESTS OFF)

FetchContent_Declare(hwy GIT_REPOSITORY https://github.com/google/highway GIT_TAG 1.4.0 SYSTEM
                     FIND_PACKAGE_ARGS 1.0.3 CONFIG)
FetchContent_MakeAvailable(hwy)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)

if(RESTRIDE_TESTS)
  # Not "GTest": its own scripts use the variable gtest_SOURCE_DIR for another folder.
  FetchContent_Declare(googletest GIT_REPOSITORY https://github.com/google/googletest
                       GIT_TAG v1.18.0 FIND_PACKAGE_ARGS NAMES GTest)
  FetchContent_MakeAvailable(googletest)
endif()
