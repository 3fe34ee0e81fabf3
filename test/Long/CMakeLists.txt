# run.sh builds these in a tree of its own, with sanitizers and coverage.
function(add_fuser_fuzzer name source)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  fuser_link_mlir_static(${name})
endfunction()

add_fuser_fuzzer(fuzz-import ImportFuzzer.cpp FuserImport FuserInterpreter)
add_fuser_fuzzer(fuzz-safetensors SafetensorsFuzzer.cpp FuserSupport)
