fabscope_test(mesh
  SOURCES
    fleet_test.cpp
    frames_test.cpp
    link_test.cpp
    rig.cpp
  LIBRARIES fabscope::mesh rapidcheck)
