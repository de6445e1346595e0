# What `cmake --install` and `cpack` lay out. An installed tree can be moved: the program finds wgpu-native
# relative to itself (core/attention/webgpu/library.c), which is why bin/ and lib/pertoken/ are fixed.
include(GNUInstallDirs)
set(notices "${CMAKE_INSTALL_DOCDIR}/notices")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS pertoken DESTINATION bin)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}" RENAME copyright)
install(FILES cmake/notices/README.md DESTINATION "${notices}")
install(FILES node_modules/chart.js/LICENSE.md DESTINATION "${notices}/chart.js")
install(FILES node_modules/@kurkle/color/LICENSE DESTINATION "${notices}/kurkle-color")
if(PT_WGPU_FOUND)
  get_filename_component(wgpu_file "${WGPU_LIBRARY}" REALPATH)
  get_filename_component(wgpu_name "${WGPU_LIBRARY}" NAME)
  install(FILES "${wgpu_file}" DESTINATION lib/pertoken RENAME "${wgpu_name}")
  install(DIRECTORY cmake/notices/wgpu-native DESTINATION "${notices}")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME manual)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
# The program writes its own man page. That waits until now, so that a build never has to run what it builds.
install(CODE "set(program \"$<TARGET_FILE:pertoken>\")\nset(man_folder \"${CMAKE_INSTALL_MANDIR}/man1\")")
install(CODE [[
  execute_process(COMMAND "${program}" manual COMMAND gzip -9n OUTPUT_FILE "${program}.1.gz" RESULTS_VARIABLE results)
  if(NOT results STREQUAL "0;0")
    message(FATAL_ERROR "`pertoken manual | gzip` failed: ${results}")
  endif()
  get_filename_component(man_folder "${man_folder}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}/")
  file(INSTALL "${program}.1.gz" DESTINATION "${man_folder}"
       FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  file(REMOVE "${program}.1.gz")
]])

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
string(TOLOWER "pertoken-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "The pertoken authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells you what a transformer's token costs")
set(CPACK_PACKAGE_DESCRIPTION "A dashboard, a JSON API and a command line that forecast a model's memory,
speed and price on a device, and time real attention kernels beside the
forecast.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(PT_WGPU_FOUND) # it is loaded at run time and loads Vulkan likewise, so dpkg-shlibdeps does not see these
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libvulkan1")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd")
endif()
include(CPack)
