fabscope_library(probe_mesh
  SOURCES
    generator.cpp
    links.cpp
    member.cpp
  PUBLIC fabscope::probe_base fabscope::mesh)
