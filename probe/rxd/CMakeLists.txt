pkg_check_modules(fabric REQUIRED IMPORTED_TARGET libfabric)

fabscope_library(probe_rxd
  SOURCES
    channel.cpp
    client.cpp
    fabric.cpp
    generator.cpp
    server.cpp
    udp_socket.cpp
  PUBLIC fabscope::probe_base
  PRIVATE fabscope::rxd PkgConfig::fabric)
