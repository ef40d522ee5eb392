# One program for each folder of tests/cpp; the helpers in tests/cpp/support serve them all.
file(GLOB support_sources CONFIGURE_DEPENDS cpp/support/*.cpp)
add_library(restride_test_support STATIC ${support_sources})
target_include_directories(restride_test_support PUBLIC cpp)
target_link_libraries(restride_test_support PUBLIC restride restride_options hwy::hwy
                      GTest::gmock GTest::gtest_main)
# Tests build much faster than at -O3, and their time is spent in the library.
target_compile_options(restride_test_support PUBLIC -O1)
# They see the library's internals, and must agree with it on their visibility.
target_compile_options(restride_test_support PUBLIC -fvisibility=hidden)
if(RESTRIDE_SANITIZE)
  # The programs share this header, so they cannot have -fPIE where it has -fPIC.
  target_compile_options(restride_test_support PUBLIC -fPIC)
  target_precompile_headers(restride_test_support PRIVATE <gmock/gmock.h> <format> <random> <ranges>)
endif()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cpp cpp/*)
list(REMOVE_ITEM folders support)
if(RESTRIDE_SANITIZE STREQUAL "thread")
  # It has an operator new of its own, which ThreadSanitizer does not allow.
  list(REMOVE_ITEM folders process)
endif()
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE restride_test_support)
  if(RESTRIDE_SANITIZE)
    target_precompile_headers(${folder}_tests REUSE_FROM restride_test_support)
  endif()
  include(cpp/${folder}/target.cmake OPTIONAL)
  # The runs on Vulkan are in cpp/vulkan/target.cmake.
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_filter=-*/vulkan*:*Past32Bits*)
endforeach()
add_test(NAME past_32_bits COMMAND ops_tests --gtest_filter=*Past32Bits*-*/vulkan*)

add_subdirectory(fuzz)

if(RESTRIDE_INSTALL)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh ${PROJECT_BINARY_DIR})
endif()
