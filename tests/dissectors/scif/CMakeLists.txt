fabscope_test(scif SOURCES ring_test.cpp)
fabscope_program_test(scif_fabdump fabdump_test.py)
