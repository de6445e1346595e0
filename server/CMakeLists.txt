find_package(Threads REQUIRED)
find_package(Iconv REQUIRED) # part of the C library, except on macOS

# pt_system_library(NAME HEADER PACKAGE): civetweb's own CMake package fails without its server program.
function(pt_system_library name header package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "${name} is missing. Run scripts/setup, or install ${package}.")
  endif()
  add_library(pt_system_${name} INTERFACE)
  target_include_directories(pt_system_${name} SYSTEM INTERFACE "${${name}_INCLUDE_DIR}")
  target_link_libraries(pt_system_${name} INTERFACE "${${name}_LIBRARY}")
endfunction()
pt_system_library(cjson cjson/cJSON.h libcjson-dev)
pt_system_library(civetweb civetweb.h libcivetweb-dev)
pt_system_library(sqlite3 sqlite3.h libsqlite3-dev)
pt_system_library(pcre2-8 pcre2.h libpcre2-dev)
pt_system_library(curl curl/curl.h libcurl4-openssl-dev)

# pt_folder_library(FOLDER LIBRARY...) makes the target pt_FOLDER of every source in that folder.
function(pt_folder_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_library(pt_${folder} STATIC ${sources})
  target_include_directories(pt_${folder} PUBLIC .)
  target_link_libraries(pt_${folder} PUBLIC ${ARGN})
endfunction()
pt_folder_library(formats pt_fit pt_gpu_measure pt_operator pt_system_cjson pt_system_pcre2-8 Iconv::Iconv)
pt_folder_library(store pt_base pt_system_sqlite3 Threads::Threads)
pt_folder_library(jobs pt_formats pt_store)
pt_folder_library(api pt_jobs)
pt_folder_library(http pt_api pt_system_civetweb)
pt_folder_library(cli pt_http pt_system_curl Threads::Threads)

# Tables of field descriptions leave out the members that do not apply.
foreach(target pt_formats pt_api pt_cli)
  target_compile_options(${target} PRIVATE -Wno-missing-field-initializers)
endforeach()

# A preset or a profile is known by its file's name, less the extension.
function(pt_embed_by_id symbol folder)
  pt_folder_entries(entries "${PROJECT_SOURCE_DIR}/${folder}" *.json)
  list(FILTER entries EXCLUDE REGEX "^[^=]*/")
  list(TRANSFORM entries REPLACE "^([^=]+)\\.json=" "\\1=")
  pt_embed(pt_api ${symbol} ${entries})
endfunction()
pt_embed_by_id(pt_presets models)
pt_embed_by_id(pt_profiles hwprofiles)
pt_embed_by_id(pt_hosts hwprofiles/hosts)
pt_folder_entries(engine_data "${PROJECT_SOURCE_DIR}/hwprofiles" engines/*.json measured/*.csv measured/*.json)
pt_embed(pt_api pt_engine_data ${engine_data})

pt_folder_entries(reply_schemas "${CMAKE_CURRENT_SOURCE_DIR}/api/replies" *.json)
pt_embed(pt_api pt_reply_schemas ${reply_schemas})
pt_folder_entries(descriptions "${CMAKE_CURRENT_SOURCE_DIR}/api/descriptions" *.txt)
list(TRANSFORM descriptions REPLACE "^([^=]+)\\.txt=" "\\1=")
pt_embed(pt_api pt_route_descriptions ${descriptions})

set(chart_js "${PROJECT_SOURCE_DIR}/node_modules/chart.js/dist/chart.umd.min.js")
if(NOT EXISTS "${chart_js}")
  message(FATAL_ERROR "Chart.js is missing. Run scripts/setup, or `npm ci`.")
endif()
pt_folder_entries(web_files "${PROJECT_SOURCE_DIR}/web" *.html *.css *.js *.svg)
list(FILTER web_files EXCLUDE REGEX "^js/replies\\.js=") # only types, which scripts/lint generates
pt_embed(pt_http pt_web_files ${web_files} "vendor/chart.js=${chart_js}")

add_executable(pertoken main.c)
target_link_libraries(pertoken PRIVATE pt_cli)
set_target_properties(pertoken PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
