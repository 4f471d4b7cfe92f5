# fabscope_export(WITH_HEADERS ... WITHOUT_HEADERS ...) installs libraries for find_package(fabscope).
function(fabscope_export)
  cmake_parse_arguments(ARG "" "" "WITH_HEADERS;WITHOUT_HEADERS" ${ARGN})
  set(include_folder ${CMAKE_INSTALL_INCLUDEDIR}/fabscope)
  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fabscope)

  foreach(library IN LISTS ARG_WITH_HEADERS)
    target_compile_features(${library} PUBLIC cxx_std_20)
    get_target_property(headers ${library} FABSCOPE_HEADERS)
    foreach(header IN LISTS headers)
      cmake_path(GET header PARENT_PATH folder)
      install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${include_folder}/${folder} COMPONENT dev)
    endforeach()
  endforeach()
  install(TARGETS ${ARG_WITH_HEADERS} ${ARG_WITHOUT_HEADERS} EXPORT fabscope
    ARCHIVE COMPONENT dev INCLUDES DESTINATION ${include_folder})
  install(EXPORT fabscope NAMESPACE fabscope:: FILE fabscope-targets.cmake DESTINATION ${package_folder} COMPONENT dev)

  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(fabscope-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${PROJECT_SOURCE_DIR}/cmake/fabscope-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/fabscope-config-version.cmake
    DESTINATION ${package_folder} COMPONENT dev)
endfunction()
