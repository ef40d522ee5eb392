# The suites on Vulkan, under the validation layers. Lavapipe takes long to compile a kernel, so
# each run draws a few random cases of its own, and the driver is told not to optimise.
target_sources(vulkan_tests PRIVATE cpp/lang/rig.cpp)
if(NOT RESTRIDE_HAS_VULKAN)
  set_source_files_properties(cpp/vulkan/glsl_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

# The layers allocate, so these run without them.
add_test(NAME vulkan_process COMMAND process_tests --gtest_filter=*/vulkan*)
set_tests_properties(vulkan_process PROPERTIES LABELS vulkan
                     ENVIRONMENT "RESTRIDE_TEST_CASES=0.2;GALLIVM_PERF=nopt")

function(add_vulkan_runs variant excluded fixtures)
  foreach(suite IN ITEMS vulkan lang kernel ops index)
    set(name vulkan_${variant}_${suite})
    add_test(NAME ${name} COMMAND ${suite}_tests --gtest_brief=1
             --gtest_filter=*/vulkan*-${excluded})
    set(settings ${ARGN} RESTRIDE_TEST_CASES=0.02 RESTRIDE_TEST_SEED=${variant} GALLIVM_PERF=nopt
        VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${settings}" LABELS vulkan
                         FIXTURES_REQUIRED "${fixtures}"
                         FAIL_REGULAR_EXPRESSION "Validation (Error|Warning)")
  endforeach()
endfunction()

set(shaders ${CMAKE_CURRENT_BINARY_DIR}/moltenvk_shaders)
# These use no subgroups, or are the second half of the large cases.
set(same_at_any_size *Values.*:*Threads.*:*Huge.*:*Past32Bits.*:*EveryOperationAndDtype*:*_part2)
add_vulkan_runs(subgroups8 "" "" LP_NATIVE_VECTOR_WIDTH=256)
add_vulkan_runs(subgroups4 ${same_at_any_size} "" LP_NATIVE_VECTOR_WIDTH=128)
add_vulkan_runs(subgroups16 ${same_at_any_size} "" LP_NATIVE_VECTOR_WIDTH=512)
add_vulkan_runs(moltenvk *Huge.*:*Past32Bits.* shaders RESTRIDE_VULKAN_PROFILE=moltenvk
                RESTRIDE_VULKAN_DUMP=${shaders})

add_test(NAME vulkan_shader_folder COMMAND ${CMAKE_COMMAND} -E make_directory ${shaders})
add_test(NAME vulkan_metal COMMAND ${CMAKE_CURRENT_LIST_DIR}/to_metal.sh ${shaders})
set_tests_properties(vulkan_shader_folder PROPERTIES FIXTURES_SETUP shaders)
set_tests_properties(vulkan_metal PROPERTIES FIXTURES_CLEANUP shaders SKIP_RETURN_CODE 77)
