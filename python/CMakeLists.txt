find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# The headers come from Python packages, which need not be imported to be found.
function(find_python_package variable name)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(*u.find_spec('${name}').submodule_search_locations)"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT folder)
    message(FATAL_ERROR "${Python_EXECUTABLE} lacks ${name}: see build-system in pyproject.toml")
  endif()
  set(${variable} ${folder} PARENT_SCOPE)
endfunction()
find_python_package(nanobind_folder nanobind)
find_python_package(numpy_folder numpy)
find_python_package(dlpack_folder tvm_ffi)
find_package(nanobind CONFIG REQUIRED PATHS ${nanobind_folder}/cmake NO_DEFAULT_PATH)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${extension_sources})
target_include_directories(_core SYSTEM PRIVATE ${numpy_folder}/_core/include
                           ${dlpack_folder}/include)
target_compile_definitions(_core PRIVATE RESTRIDE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE restride restride_options)
# Python, or a package that it has imported, may bring an older libstdc++ or libgcc_s than the
# compiler's. libgcc.a has the arithmetic helpers; the unwinder stays the process's own.
target_link_libraries(_core PRIVATE $<$<PLATFORM_ID:Linux>:-lgcc>)
target_link_options(_core PRIVATE "$<$<PLATFORM_ID:Linux>:-static-libstdc++;LINKER:--exclude-libs,ALL>")
install(TARGETS _core LIBRARY DESTINATION restride COMPONENT python EXCLUDE_FROM_ALL)

# The build tree holds an importable package: PYTHONPATH=build/python.
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY restride)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     restride/*.py restride/*.pyi restride/py.typed)
foreach(file IN LISTS package_files)
  add_custom_command(OUTPUT ${file} DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${file} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${file})
endforeach()
list(TRANSFORM package_files PREPEND ${CMAKE_CURRENT_BINARY_DIR}/)
add_custom_target(python_package ALL DEPENDS ${package_files})
add_dependencies(python_package _core)
