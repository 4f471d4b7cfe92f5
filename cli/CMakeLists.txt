find_package(CLI11 REQUIRED)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)

add_subdirectory(common)
add_subdirectory(fabdump)
if(FABSCOPE_PROBE)
  add_subdirectory(fabprobe)
endif()
