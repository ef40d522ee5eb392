# Builds with Clang's sanitizers, for `make sanitize` and `make fuzz`.
if(RESTRIDE_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  # The same library serves the fuzzers. Tracing its comparisons would make it several times slower.
  set(fuzzing -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls)
  target_compile_options(restride PRIVATE ${fuzzing})
  target_compile_definitions(restride PUBLIC _GLIBCXX_ASSERTIONS)
  # glslang has no type information.
  set_source_files_properties(src/backends/vulkan/spirv.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr
                              SKIP_PRECOMPILE_HEADERS ON)
elseif(RESTRIDE_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "RESTRIDE_SANITIZE is ${RESTRIDE_SANITIZE}, not address or thread")
endif()

target_compile_options(restride PUBLIC ${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
# The plain build has no precompiled headers, so that it finds a missing include.
target_precompile_headers(restride PRIVATE <algorithm> <cmath> <format> <functional> <memory>
                          <optional> <ranges> <span> <vector>)
# Loops with checks in them do not vectorise.
target_compile_options(restride PRIVATE -Wno-pass-failed)
target_link_options(restride PUBLIC ${sanitizers})
