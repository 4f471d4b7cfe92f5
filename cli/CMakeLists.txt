find_package(CLI11 REQUIRED)

add_subdirectory(common)
add_subdirectory(fabdump)
add_subdirectory(fabwhy)
if(FABSCOPE_PROBE)
  add_subdirectory(fabprobe)
endif()
