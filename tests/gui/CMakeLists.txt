find_package(Qt6 REQUIRED COMPONENTS Test Widgets)

fabscope_library(test_traffic SOURCES traffic.cpp PUBLIC fabscope::test_support PRIVATE fabscope::rxd)

fabscope_test(view_model
  SOURCES
    document_test.cpp
    lane_test.cpp
  LIBRARIES fabscope::gui_model fabscope::test_traffic)

add_executable(view_window_test window_test.cpp)
target_link_libraries(view_window_test PRIVATE fabscope::gui_views fabscope::test_traffic Qt6::Test)
target_compile_options(view_window_test PRIVATE -O0)
set_target_properties(view_window_test PROPERTIES AUTOMOC ON) # it lies beside fabview, to find the samples as that does
add_dependencies(tests view_window_test)
add_test(NAME view_window COMMAND view_window_test -platform offscreen -silent)
set_tests_properties(view_window PROPERTIES TIMEOUT 600)

fabscope_program_test(view_program program_test.py)

add_executable(view_bench view_bench.cpp)
target_link_libraries(view_bench PRIVATE fabscope::gui_views fabscope::test_traffic)
target_compile_options(view_bench PRIVATE -O1)
set_target_properties(view_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(benchmarks view_bench)
