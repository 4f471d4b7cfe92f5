fabscope_library(probe_mesh
  SOURCES
    generator.cpp
    links.cpp
    member.cpp
    peer_policy.cpp
  PUBLIC fabscope::probe_base fabscope::mesh)
