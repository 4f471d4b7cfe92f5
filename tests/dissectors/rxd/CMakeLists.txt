fabscope_test(rxd
  SOURCES
    faults_test.cpp
    model_test.cpp
    recorded_test.cpp
    script.cpp
    tracking_test.cpp
  LIBRARIES fabscope::rxd)
fabscope_program_test(rxd_live live_test.py)
