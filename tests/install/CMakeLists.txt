add_subdirectory(${PROJECT_SOURCE_DIR}/examples/waits waits) # so that lint sees it
if(NOT FABSCOPE_SANITIZE)
  fabscope_program_test(install install_test.py)
endif()
