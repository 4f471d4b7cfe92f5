cmake_minimum_required(VERSION 3.25)
project(fabscope VERSION 0.1.0 DESCRIPTION "Traffic analysis for cluster interconnects" LANGUAGES C CXX)

option(FABSCOPE_TESTS "Build the tests and benchmarks" ON)
option(FABSCOPE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # the core is linked into the Wireshark plugin too
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${FABSCOPE_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(tl-expected REQUIRED)

add_subdirectory(dissectors)
add_subdirectory(capture)
add_subdirectory(cli)

if(FABSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
