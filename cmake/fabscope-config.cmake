include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(fmt)
find_dependency(tl-expected)
find_dependency(ZLIB)
find_dependency(PkgConfig)
pkg_check_modules(utf8proc REQUIRED QUIET IMPORTED_TARGET libutf8proc)

include(${CMAKE_CURRENT_LIST_DIR}/fabscope-targets.cmake)
