fabscope_test(fabwhy
  SOURCES cluster.cpp host_test.cpp report_test.cpp verdict_test.cpp
  LIBRARIES fabscope::cli_fabwhy)
fabscope_program_test(fabwhy_program program_test.py)
fabscope_program_test(fabwhy_mpi mpi_test.py)

add_executable(write_reports cluster.cpp write_reports.cpp)
target_link_libraries(write_reports PRIVATE fabscope::capture)
set_target_properties(write_reports PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(benchmarks write_reports)
