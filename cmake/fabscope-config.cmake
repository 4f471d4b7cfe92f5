include(CMakeFindDependencyMacro)
find_dependency(absl)
find_dependency(fmt)
find_dependency(tl-expected)
find_dependency(ZLIB)

include(${CMAKE_CURRENT_LIST_DIR}/fabscope-targets.cmake)
