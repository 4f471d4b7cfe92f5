fabscope_program_test(fabdump_files files_test.py)
fabscope_program_test(fabdump_live live_test.py)
fabscope_program_test(fabdump_output output_test.py)
fabscope_program_test(fabdump_writing writing_test.py)
if(NOT FABSCOPE_SANITIZE) # ASan reserves terabytes of address space
  fabscope_program_test(fabdump_limits limits_test.py)
endif()
fabscope_program_test(fabdump_scale scale_test.py)
