# pt_embed(TARGET SYMBOL NAME=FILE...) compiles files into TARGET as `const pt_asset SYMBOL[]`
# (see core/base/asset.h). This file is also the script that writes the table at build time.

if(CMAKE_SCRIPT_MODE_FILE)
  set(arrays "")
  set(rows "")
  set(index 0)
  file(STRINGS "${LIST}" entries)
  foreach(entry IN LISTS entries)
    string(REGEX MATCH "^([^=]+)=(.+)$" _ "${entry}")
    set(name "${CMAKE_MATCH_1}")
    file(READ "${CMAKE_MATCH_2}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}0};\n")
    string(APPEND rows "  {\"${name}\", (const char *)file${index}, sizeof file${index} - 1},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(WRITE "${OUTPUT}" "#include \"base/asset.h\"\n${arrays}const pt_asset ${SYMBOL}[] = {\n${rows}  {0},\n};\n")
  return()
endif()

function(pt_embed target symbol)
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${symbol}")
  list(TRANSFORM ARGN REPLACE "^[^=]+=(.+)$" "\\1" OUTPUT_VARIABLE files)
  list(JOIN ARGN "\n" lines)
  file(GENERATE OUTPUT "${stem}.txt" CONTENT "${lines}\n")
  add_custom_command(
    OUTPUT "${stem}.c"
    COMMAND "${CMAKE_COMMAND}" "-DLIST=${stem}.txt" "-DSYMBOL=${symbol}" "-DOUTPUT=${stem}.c"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    DEPENDS ${files} "${stem}.txt" "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.c")
endfunction()

# pt_folder_entries(VARIABLE FOLDER PATTERN...) lists matching files, at any depth, as pt_embed takes them.
function(pt_folder_entries variable folder)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${folder}" ${ARGN})
  set(entries "")
  foreach(name IN LISTS names)
    list(APPEND entries "${name}=${folder}/${name}")
  endforeach()
  set(${variable} "${entries}" PARENT_SCOPE)
endfunction()
