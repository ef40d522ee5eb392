# libFuzzer's programs. Other builds only list them, for clang-tidy.
foreach(name IN ITEMS c_calls programs)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_include_directories(fuzz_${name} PRIVATE .)
  target_link_libraries(fuzz_${name} PRIVATE restride restride_options)
  target_compile_options(fuzz_${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fsanitize=fuzzer>)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_c_calls PRIVATE views.cpp)
