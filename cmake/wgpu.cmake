# Looks for wgpu-native, and sets PT_WGPU_FOUND, WGPU_INCLUDE_DIR and WGPU_LIBRARY. Nothing links to the
# library: core/attention/webgpu/library.c loads it when it is first needed.

set(PT_WGPU_PREFIX "" CACHE PATH "A folder that holds wgpu-native's include/ and lib/")
option(PT_WGPU "Build native WebGPU, if wgpu-native is installed" ON)

set(wgpu_prefixes ${PT_WGPU_PREFIX} $ENV{PT_WGPU_PREFIX} "${PROJECT_SOURCE_DIR}/.deps/wgpu")
# Search afresh, so that a changed prefix takes effect in an old build folder.
unset(WGPU_INCLUDE_DIR CACHE)
unset(WGPU_LIBRARY CACHE)
find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${wgpu_prefixes} PATH_SUFFIXES include include/webgpu webgpu)
find_library(WGPU_LIBRARY "libwgpu_native${CMAKE_SHARED_LIBRARY_SUFFIX}" HINTS ${wgpu_prefixes} PATH_SUFFIXES lib)

if(PT_WGPU AND WGPU_LIBRARY AND EXISTS "${WGPU_INCLUDE_DIR}/webgpu.h")
  set(PT_WGPU_FOUND TRUE CACHE INTERNAL "")
  message(STATUS "wgpu-native: ${WGPU_LIBRARY}")
else()
  set(PT_WGPU_FOUND FALSE CACHE INTERNAL "")
  message(STATUS "Building without wgpu-native: WebGPU will run in browsers only (see docs/install.md)")
endif()
