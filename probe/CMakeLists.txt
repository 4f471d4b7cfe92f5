add_subdirectory(base)
add_subdirectory(rxd)
add_subdirectory(mxlnd)
add_subdirectory(mesh)
add_subdirectory(ping)

find_package(Threads REQUIRED)

fabscope_library(probe
  SOURCES
    devices.cpp
    generators.cpp
    namespaces.cpp
    recorder.cpp
    selftest.cpp
    serve.cpp
    session.cpp
    traffic.cpp
  PUBLIC fabscope::probe_base fabscope::probe_ping fabscope::capture
  PRIVATE fabscope::probe_mesh fabscope::probe_mxlnd fabscope::probe_rxd Threads::Threads)
