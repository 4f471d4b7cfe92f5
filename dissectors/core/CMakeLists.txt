# Each uses only those above it. The headers of the first two are installed.
add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(track)
add_subdirectory(report)
add_subdirectory(report/hosts)
