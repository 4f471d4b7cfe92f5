add_subdirectory(core)
add_subdirectory(net)

set(protocols
  rxd
)
foreach(protocol IN LISTS protocols)
  add_subdirectory(${protocol})
endforeach()
list(TRANSFORM protocols PREPEND fabscope::)

# The protocols are private, so a front end that includes one fails to build.
fabscope_library(dissectors
  SOURCES analyzer.cpp analyzer_options.cpp registry.cpp
  PUBLIC fabscope::core fabscope::net
  PRIVATE ${protocols})
