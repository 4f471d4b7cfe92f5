fabscope_test(probe
  SOURCES control_test.cpp member_test.cpp node_test.cpp real_frames_test.cpp
  LIBRARIES fabscope::probe_mesh fabscope::probe_mxlnd)
fabscope_program_test(fabprobe_ping ping_test.py)
fabscope_program_test(fabprobe_serve serve_test.py)
fabscope_program_test(fabprobe_traffic traffic_test.py)
