fabscope_test(core
  SOURCES
    basics_test.cpp
    flow_table_test.cpp)
