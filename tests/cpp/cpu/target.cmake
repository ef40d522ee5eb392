target_sources(cpu_tests PRIVATE cpp/gpu/jobs.cpp)

# A second copy of the library, for a child that loads it only after the fork.
add_library(cpu_tests_plugin MODULE cpp/cpu/plugin/count.cpp)
target_link_libraries(cpu_tests_plugin PRIVATE restride restride_options)
add_dependencies(cpu_tests cpu_tests_plugin)
target_compile_definitions(cpu_tests PRIVATE PLUGIN_PATH="$<TARGET_FILE:cpu_tests_plugin>")
if(CMAKE_CROSSCOMPILING_EMULATOR)
  target_compile_definitions(cpu_tests PRIVATE RESTRIDE_EMULATED)
endif()
