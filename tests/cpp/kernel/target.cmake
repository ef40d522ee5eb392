target_include_directories(kernel_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)

add_executable(first_kernel_example ${PROJECT_SOURCE_DIR}/examples/first_kernel.cpp)
target_link_libraries(first_kernel_example PRIVATE restride)
add_test(NAME first_kernel_example COMMAND first_kernel_example)
if(RESTRIDE_SANITIZE)
  # Sanitized runs leave Vulkan out: LeakSanitizer reports 48 bytes inside each live pipeline of
  # lavapipe's. The example takes every device that it finds.
  set_tests_properties(first_kernel_example PROPERTIES ENVIRONMENT VK_DRIVER_FILES=none)
endif()
