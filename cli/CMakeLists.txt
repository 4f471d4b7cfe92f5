find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(common)
add_subdirectory(fabdump)
if(FABSCOPE_PROBE)
  add_subdirectory(fabprobe)
endif()
