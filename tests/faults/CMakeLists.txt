# The cluster simulated under faults: see docs/testing.md.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(simulation OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(simulation PRIVATE .)
target_link_libraries(simulation PUBLIC core ledger)

add_executable(faults EXCLUDE_FROM_ALL)
target_link_libraries(faults PRIVATE simulation)
add_dependencies(unit-tests faults)
add_test(NAME faults/quick COMMAND faults --seeds $<IF:$<BOOL:${BERTH_SANITIZE}>,200,1000>)
add_test(NAME faults/repeatable COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/repeat $<TARGET_FILE:faults>)

# Each bug is a patch of one file. Its patched copy is linked ahead of the library's own.
add_custom_target(planted-bugs)
file(GLOB bugs CONFIGURE_DEPENDS bugs/*.patch)
foreach(bug ${bugs})
    cmake_path(GET bug STEM name)
    file(STRINGS ${bug} original REGEX "^--- ")
    string(REPLACE "--- " ${CMAKE_SOURCE_DIR}/ original ${original})
    add_custom_command(OUTPUT ${name}.c DEPENDS ${bug} ${original}
        COMMAND patch --silent --reject-file=- --output=${name}.c ${original} ${bug})
    add_executable(${name} EXCLUDE_FROM_ALL ${name}.c)
    target_link_libraries(${name} PRIVATE simulation)
    set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_dependencies(planted-bugs ${name})
endforeach()

# A start is taken back after another job has been placed near it.
add_test(NAME faults/near_a_start_taken_back COMMAND faults --first 8632 --seeds 1)
