# A user's project. It builds the examples against an installed package, found in both ways.
cmake_minimum_required(VERSION 4.4)
project(restride_user LANGUAGES C CXX)
enable_testing()

find_package(restride 0.1 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(restride_pc REQUIRED IMPORTED_TARGET restride)

function(example name source library)
  add_executable(${name} ../../examples/${source})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(${name} PRIVATE ${library})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

set(CMAKE_C_STANDARD 23)
example(cpp_by_cmake normalize_image.cpp restride::restride)
example(c_by_cmake sum_rows.c restride::restride)
example(c_by_pkg_config sum_rows.c PkgConfig::restride_pc)

# The header also serves C99.
file(CONFIGURE OUTPUT header.c CONTENT "#include <restride/restride.h>\n")
add_library(header_c99 OBJECT ${CMAKE_CURRENT_BINARY_DIR}/header.c)
set_target_properties(header_c99 PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF NO_SYSTEM_FROM_IMPORTED ON)
target_compile_options(header_c99 PRIVATE -pedantic-errors)
target_link_libraries(header_c99 PRIVATE restride::restride)
