# The pages list the limits of every front end.
if(NOT (FABSCOPE_PLUGIN AND FABSCOPE_VIEWER))
  return()
endif()

add_executable(write_reference write_reference.cpp)
target_link_libraries(write_reference PRIVATE fabscope::cli_fabdump fabscope::gui_model fabscope::wireshark)
target_compile_options(write_reference PRIVATE -O0)
set_target_properties(write_reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(tests write_reference)
fabscope_program_test(docs docs_test.py)
