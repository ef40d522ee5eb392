# The installed library is shared, so its users need none of its dependencies' headers or packages.
# It is linked from the static library's objects, and exports what the public headers declare.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(restride_shared SHARED $<TARGET_OBJECTS:restride>)
target_compile_features(restride_shared INTERFACE cxx_std_23)
target_include_directories(restride_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(restride_shared PRIVATE restride)
# Before 1.0, the C++ interface may change with each minor version.
set_target_properties(
  restride_shared PROPERTIES OUTPUT_NAME restride EXPORT_NAME restride LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Hidden visibility does not reach the standard library's templates, or static dependencies.
if(APPLE)
  target_link_options(restride_shared PRIVATE "LINKER:-exported_symbol,_restride_*"
                      "LINKER:-exported_symbol,__ZN8restride*" "LINKER:-exported_symbol,__ZNK8restride*"
                      "LINKER:-exported_symbol,__ZT?N8restride*")
else()
  target_link_options(restride_shared PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/restride)
install(TARGETS restride_shared EXPORT restride)
install(DIRECTORY include/restride TYPE INCLUDE)
install(EXPORT restride NAMESPACE restride:: FILE restrideConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(restrideConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/restrideConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the file, so that `cmake --install --prefix` and moving the tree both work.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
           BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE headers_from_pc)
configure_file(cmake/restride.pc.in restride.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/restride.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
