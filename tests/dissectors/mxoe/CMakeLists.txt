fabscope_library(test_mx SOURCES mx_pair.cpp PUBLIC fabscope::test_support fabscope::mxoe)
target_compile_options(fabscope_test_mx PRIVATE -O0)

fabscope_test(mxoe
  SOURCES
    faults_test.cpp
    tracking_test.cpp
  LIBRARIES fabscope::test_mx)
