fabscope_program_test(fabwhy_mpi mpi_test.py)
