fabscope_library(mesh
  SOURCES
    decode.cpp
    decode_job.cpp
    encode.cpp
    framing.cpp
    protocol.cpp
    summarize.cpp
    texts.cpp
  PUBLIC fabscope::core fabscope::net)
